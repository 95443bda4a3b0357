from fastapi import Request, Response

from ledger.service.pages.frame import pages
from ledger.service.pages.rendering import render

router = pages()


@router.get("")
@router.get("/conflicts")
def beliefs(request: Request) -> Response:
    return render(request, "base.html")
