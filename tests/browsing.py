"""Working a page as a person does."""


def press(page, *keys):
    """The last key leads to another page."""
    page.wait_for_function("() => document.activeElement !== document.body")
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def follow(page, control):
    with page.expect_navigation():
        control.click()


def click(page, name):
    """The first button of that name, or else the first link."""
    buttons = page.get_by_role("button", name=name)
    follow(page, (buttons if buttons.count() else page.get_by_role("link", name=name)).first)


def sign_in(page, token):
    page.get_by_label("token").fill(token.token)
    click(page, "Sign in")


def draw(page, kind):
    page.goto("/ui/audits")
    page.get_by_label("Kind").select_option(kind)
    click(page, "Draw a sample")


def label(page, finding):
    page.get_by_role("radio", name=finding).first.check()
    follow(page, page.locator("form.grading button.primary"))


def text(page, selector="main"):
    return " ".join(page.inner_text(selector).split())
