"""How a command sees that the server at an advertised address is serving this study's files.

A server reads its files once. Until it is restarted, it gives out the codes and the consent form
that it started with.
"""

from urllib.parse import urlsplit

import httpx
from flask import Blueprint

from server.site import Site, current_site
from study.fingerprint import fingerprint

blueprint = Blueprint("terms", __name__)


@blueprint.get("/terms")
def served_terms() -> str:
    return _sealed_terms(current_site())


def serving_problem(site: Site, link: str) -> str | None:
    """What is wrong with the server that `link` leads to, if anything."""
    address = urlsplit(link)._replace(query="", fragment="").geturl().rstrip("/")
    try:
        reply = httpx.get(f"{address}/terms", timeout=20, follow_redirects=True)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"Nothing answers at {address}/ ({error}). Start the server, or correct the address."
    if not reply.is_success:
        return f"{address}/ does not serve this study: it answered {reply.status_code}."
    if reply.text != _sealed_terms(site):
        return (
            f"The server at {address}/ has other codes, pay, texts or secrets than this folder."
            " Give it these files, and restart it."
        )
    return None


def _sealed_terms(site: Site) -> str:
    """A digest of what participants are promised. It is sealed, as a short code can be guessed."""
    settings = site.study.settings
    recruitment = settings.recruitment.model_dump(mode="json")
    if table := recruitment["prolific"]:  # leave out what only the commands read
        unread = ["budget", "description"]
        table |= dict.fromkeys(
            unread if table["signed_links"] else [*unread, "address", "study_id"]
        )
    payment = settings.payment.model_dump(exclude={"minutes"})
    terms = [recruitment, payment, settings.contact, site.design_id]
    return site.keys.seal(fingerprint([*terms, site.consent_version, site.debrief_html]))
