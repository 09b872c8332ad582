"""A Jinja or Django template must be given the names that it needs."""

import pytest

from tests.analysis.references.cases import findings, places

CALL = 'render(request, "shop/order.html", {"order": order, "lines": lines})'
BASE = f"""
    == shop/views.py
    def show(request, order, lines):
        return {CALL}
    == shop/templates/shop/order.html
    {{% extends "base.html" %}}
    {{{{ order.total }}}}
    {{% for line in lines %}}{{{{ line }}}}{{% endfor %}}
    == shop/templates/base.html
    {{% set orders = [] %}}
"""
PAGE = "shop/templates/shop/order.html"


def with_call(call, added=""):
    return places(findings(BASE, {"shop/views.py": (f"return {CALL}", call)}, added=added))


@pytest.mark.parametrize(
    "call",
    [
        'return render(request, "shop/order.html", {"purchase": order, "lines": lines})',
        'return render_template("shop/order.html", lines=lines)',
        'context = {"lines": lines}\n    return render(request, "shop/order.html", context=context)',
    ],
)
def test_a_name_that_the_view_stops_giving_is_reported_there(call):
    assert with_call(call) == [f"warning shop/views.py:2 {PAGE}:2"]


@pytest.mark.parametrize(
    "call",
    [
        'return render_template("shop/order.html", lines=lines, **about(order))',
        'return render(request, "shop/order.html", {"lines": lines, **about(order)})',
        'return self.render("shop/order.html", lines=lines)',
        'given = {"lines": lines}\n    fill(given)\n    return render(request, "shop/order.html", given)',
        'return render(request, "shop/other.html", {})',
    ],
)
def test_a_context_that_is_not_written_out_passes(call):
    assert with_call(call) == []


@pytest.mark.parametrize(
    "provider",
    [
        '== shop/context_processors.py\ndef current(request):\n    return {"order": request.order}\n',
        '== shop/more.py\nclass Page(DetailView):\n    template_name = "shop/order.html"\n',
        '== shop/templates/all.html\n{% include "shop/order.html" %}\n',
    ],
)
def test_a_name_may_come_from_elsewhere(provider):
    assert with_call('return render_template("shop/order.html", lines=lines)', provider) == []


@pytest.mark.parametrize(
    ("markup", "count"),
    [
        ("{{ ordre.total }}", 1),
        ("{% for each in lnies %}{% endfor %}", 1),
        ("{{ orders }} {{ site_name }}", 0),
        ("{% if ordered %}{{ ordered }}{% endif %}", 0),
        ("{% url 'home' as order_url %}{{ order_url }}", 0),
        ("{{ border|default:0 }} {{ reorder(lines) }}", 0),
        ("{# {{ ordre }} #}{% raw %}{{ ordre }}{% endraw %}", 0),
    ],
)
def test_only_a_misspelling_of_a_given_name_is_reported_in_the_template(markup, count):
    found = findings(BASE, {PAGE: ("{{ order.total }}", "{{ order.total }}\n" + markup)})
    assert places(found) == [f"warning {PAGE}:3"] * count
