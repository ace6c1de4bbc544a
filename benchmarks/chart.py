"""The burst as a bar chart."""

from html import escape

_WIDTH, _LABELS, _LONGEST, _ROW, _TOP = 720, 250, 400, 28, 44


def bars(rates):
    height, fastest = _TOP + _ROW * len(rates) + 12, max(rates.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">Runs started a second, when 10,000 fall due at once</text>',
    ]
    for row, (name, rate) in enumerate(sorted(rates.items(), key=lambda item: -item[1])):
        top, length = _TOP + row * _ROW, round(_LONGEST * rate / fastest)
        colour = "#2563eb" if name.startswith("Steadybeat") else "#9ca3af"
        parts += [
            f'<text x="{_LABELS - 8}" y="{top + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LABELS}" y="{top}" width="{length}" height="20" fill="{colour}"/>',
            f'<text x="{_LABELS + length + 6}" y="{top + 14}">{rate:,}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
