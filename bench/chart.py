"""Draws the times of the data workloads as bars, in SVG."""

NAMES = {
    "rust": ("firesteel, Rust", "#d9480f"),
    "scala": ("Scala Spark, warm", "#74808c"),
    "python": ("firesteel, Python", "#f59f00"),
    "pyspark": ("PySpark", "#b4bcc4"),
}
LEFT, WIDTH, BAR, TOP = 100, 600, 13, 44


def draw(times: dict[str, dict[str, float]]) -> str:
    """`times` has seconds by workload and engine."""
    longest = max(own[engine] for own in times.values() for engine in NAMES)
    shapes, y = [], TOP
    for index, (name, colour) in enumerate(NAMES.values()):
        x = LEFT + 160 * index
        shapes.append(f'<rect x="{x}" y="14" width="11" height="11" fill="{colour}"/>')
        shapes.append(f'<text x="{x + 16}" y="24">{name}</text>')
    for workload, own in times.items():
        shapes.append(f'<text x="{LEFT - 10}" y="{y + 30}" text-anchor="end">{workload}</text>')
        for engine, (_, colour) in NAMES.items():
            width = round(WIDTH * own[engine] / longest, 1)
            size = f'width="{width}" height="{BAR - 2}"'
            shapes.append(f'<rect x="{LEFT}" y="{y}" {size} fill="{colour}"/>')
            place = f'x="{LEFT + width + 5:.0f}" y="{y + 10}"'
            shapes.append(f'<text {place} font-size="11">{own[engine]:.3g} s</text>')
            y += BAR
        y += BAR
    frame = f'viewBox="0 0 {LEFT + WIDTH + 60} {y}" font-family="sans-serif" font-size="13"'
    paper = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', paper, *shapes, "</svg>\n"]
    )
