"""What axe-core finds on a page."""

from support.npm import installed


def serious_faults(page):
    """Each serious or critical violation, as the rule's name and the element that breaks it."""
    page.evaluate((installed("axe") / "node_modules/axe-core/axe.min.js").read_text() + "; null")
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((found) => found.violations)")
    return [
        (violation["id"], node["html"][:200])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
