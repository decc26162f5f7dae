"""Short ways to look into a report."""

from reports.render.frames import cells_frame, ranking_frame


def means(report):
    cells = cells_frame(report).dropna(subset="mean")
    cells = cells[cells["metric"].isin([metric.name for metric in report.board.metrics])]
    return {(row.method, row.dataset): round(row.mean, 10) for row in cells.itertuples()}


def ranking(report):
    return ranking_frame(report.board).set_index("method")


def shown(report):
    return report.leaderboard().set_index("Method")


def note(report, words):
    """The one note that contains these words."""
    (found,) = [text for text in report.notes if words in text]
    return found
