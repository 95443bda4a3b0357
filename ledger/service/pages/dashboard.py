from ledger.service.pages.frame import pages

router = pages()
