"""The bar chart of docs/performance.md."""


def draw(rates):
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {44 + 28 * len(rates)}" '
             'font-family="sans-serif" font-size="14">', '<rect width="100%" height="100%" fill="#fff"/>',
             '<text x="10" y="22" font-weight="bold">One hot id, 64 connections: requests a second</text>']
    for row, (name, rate) in enumerate(sorted(rates.items(), key=lambda item: -item[1])):
        top, width = 36 + 28 * row, round(420 * rate / max(rates.values()))
        colour = "#c2410c" if name.startswith("shopcache") else "#94a3b8"
        lines += [f'<text x="210" y="{top + 15}" text-anchor="end">{name.replace("`", "")}</text>',
                  f'<rect x="220" y="{top}" width="{width}" height="20" fill="{colour}"/>',
                  f'<text x="{226 + width}" y="{top + 15}">{round(rate, -2):,.0f}</text>']
    return "\n".join([*lines, "</svg>\n"])
