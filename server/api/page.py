"""The task's page. It carries the study's words, which it needs even if no request gets through."""

from flask import render_template_string

from server.site import TASK_PAGES, current_site


def task_page() -> str:
    site = current_site()
    return render_template_string(
        (TASK_PAGES / "index.html").read_text(encoding="utf-8"),
        words=site.words.texts,
        title=site.words.translate(site.study.settings.title),
        contact=site.study.settings.contact,
    )
