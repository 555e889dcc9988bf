"""How a command sees that the server at an advertised address is serving this study's files.

A server reads its files once. Until it is restarted, it gives out the codes and the consent form
that it started with.
"""

from urllib.parse import urlsplit

import httpx
from flask import Blueprint

from server.site import Site, current_site
from study.fingerprint import fingerprint

SERVED_SETTINGS = {"contact", "recruitment", "payment", "exclusions", "device", "comprehension"}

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
            f"The server at {address}/ has other codes, settings, texts or secrets than this"
            " folder. Give it these files, and restart it."
        )
    return None


def _sealed_terms(site: Site) -> str:
    """A digest of what participants are promised. It is sealed, as a short code can be guessed."""
    served = site.study.settings.model_dump(mode="json", include=SERVED_SETTINGS)
    del served["payment"]["return_rate"]
    if not served["payment"]["sessions"]:  # otherwise the consent page gives each session's time
        del served["payment"]["minutes"]
    if table := served["recruitment"]["prolific"]:  # leave out what only the commands read
        del table["budget"], table["description"], table["project"]
        for later in table["sessions"].values():
            del later["description"], later["study_id"], later["group_id"]
        if not table["signed_links"]:
            del table["address"], table["study_id"]
    texts = site.consent_version, site.debrief_html, site.words.texts, site.words.translations
    return site.keys.seal(fingerprint([served, site.design_id, texts]))
