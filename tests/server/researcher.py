"""A researcher's steps on the dashboard, and the figures that its pages show."""

import html
import re


def figures(page):
    """Each figure in a page's HTML by name, as it is displayed: a number where it is one."""
    shown = re.findall(r'data-figure="([^"]+)"[^>]*>([^<]*)', page)
    return {html.unescape(name): _number(html.unescape(text).strip()) for name, text in shown}


def _number(text):
    try:
        return float(text.replace(",", "").removesuffix("%"))
    except ValueError:
        return text


class Researcher:
    """A browser, with its own cookies."""

    def __init__(self, lab):
        self.lab, self.client = lab, lab.app.test_client()

    def sign_in(self, password=None, **form):
        form["password"] = password or self.lab.study.secrets.dashboard_password
        return self.client.post("/dashboard/login", data=form).status_code

    def get(self, page=""):
        return self.client.get(f"/dashboard/{page}")

    def figures(self, page=""):
        return figures(self.get(page).text)

    def submit(self, page, **form):
        token = re.search(r'name="token" value="(.*?)"', self.get("participants").text)[1]
        return self.client.post(f"/dashboard/{page}", data={"token": token} | form)

    def submit_and_read(self, page, **form):
        """The page that a form leads to."""
        reply = self.submit(page, **form)
        assert reply.status_code == 303, reply.text
        return self.get(reply.location).text
