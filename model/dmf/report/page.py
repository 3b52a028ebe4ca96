"""The report as one HTML page that needs no other file."""

import base64
from importlib.metadata import version
from io import BytesIO

import jinja2
from matplotlib.figure import Figure

from dmf.engines.cost import multiplies_per_symbol
from dmf.link.channels import band_limit
from dmf.link.config import LinkConfig
from dmf.link.fec import Fec
from dmf.measure.bounds import matched_filter_esn0_db
from dmf.plots.style import styled
from dmf.report import evidence as experiments
from dmf.report import figures, quoted
from dmf.report.evidence import Evidence
from dmf.report.findings import AS_WELL, Findings
from dmf.sweep import convergence
from dmf.sweep.pooling import grouped, pool
from dmf.sweep.sensitivity import HIGHEST_DB


def render(evidence: Evidence) -> str:
    link, findings = evidence.link, Findings(evidence)
    multiplies = {
        name: multiplies_per_symbol(link, name.removesuffix("-blind")) for name in experiments.PRACTICAL
    }
    tightest = [row for row in evidence.rows["cutoffs"] if row["cutoff"] == 0.5]
    fixed_rows = evidence.rows["fixed point"]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("dmf.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return pages.get_template("page.html").render(
        version=version("dmf"),
        evidence=evidence,
        link=link,
        is_papers_link=not link.pulse_differences(LinkConfig()),
        findings=findings,
        multiplies=multiplies,
        tightest={name: pool(rows).evm_percent for (name,), rows in grouped(tightest, ["receiver"]).items()},
        fec=Fec(),
        bound_db=matched_filter_esn0_db(link, band_limit(link, experiments.LIMIT_CUTOFF), Fec.limit),
        highest_db=HIGHEST_DB,
        fixed_changes=figures.fixed_point_changes(fixed_rows) if fixed_rows else None,
        picture=lambda name: _picture(getattr(figures, name)(evidence)),
        experiments=experiments,
        quoted=quoted,
        converged=convergence.CONVERGED,
        as_well_percent=round(100 * (AS_WELL - 1)),
    )


@styled
def _picture(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
