"""The bar chart of docs/performance.md."""


def bars(title: str, seconds: dict[str, float]) -> str:
    longest = max(seconds.values())
    marks = [f'<text x="12" y="24" font-weight="bold">{title}</text>']
    for row, (name, taken) in enumerate(sorted(seconds.items(), key=lambda entry: entry[1])):
        top, width = 40 + 28 * row, 440 * taken / longest
        colour = "#1f6feb" if name == "nodecfg" else "#9aa4af"
        marks += [
            f'<text x="90" y="{top + 15}" text-anchor="end">{name}</text>',
            f'<rect x="100" y="{top}" width="{width:.1f}" height="20" fill="{colour}"/>',
            f'<text x="{106 + width:.1f}" y="{top + 15}">{taken * 1000:,.0f} ms</text>',
        ]
    size = f'width="640" height="{48 + 28 * len(seconds)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *marks, "</svg>\n"])
