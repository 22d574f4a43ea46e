"""Draws requests per CPU-second as bars, with each load on a scale of its own."""

LEFT, WIDTH, ROW = 90, 470, 22


def draw(rates: dict[str, dict[str, float]]) -> str:
    shapes, y = [], 8
    for load, row in rates.items():
        y += ROW
        shapes.append(f'<text x="8" y="{y}" font-weight="bold">{load}: requests per CPU-second</text>')
        for name, rate in row.items():
            y += ROW
            length = max(1.0, WIDTH * rate / max(row.values()))
            colour = {"Baluster": "#1f6f5c", "nginx": "#d5d9dc"}.get(name, "#7d8790")
            shapes += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{name}</text>',
                f'<rect x="{LEFT}" y="{y - 13}" width="{length:.0f}" height="16" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6:.0f}" y="{y}">{rate:,.0f}{", no masking" * (name == "nginx")}</text>',
            ]
        y += ROW // 2
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y}" font-family="sans-serif" font-size="13">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
