"""Draws the speed-ups of all the benchmarks."""
import math
from html import escape

LABELS, PANEL, GAP, LINE, TOP = 230, 200, 24, 18, 62
LEAST, MOST = -2, 6  # Powers of two. Dots beyond them stand at the edge.


def chart(speed_ups, builds):
    """An SVG of {topic: {build: ratios}}: a panel for each build, a line for each topic, a dot a race."""
    bottom = TOP + LINE * len(speed_ups)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + len(builds) * (PANEL + GAP)}" '
             f'height="{bottom + 28}" font-family="sans-serif" font-size="12">'
             '<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{LABELS}" y="20" font-size="14">Speed-up over the fastest peer, race by race</text>']
    parts += [f'<text x="{LABELS - 12}" y="{TOP + LINE * row + 4}" text-anchor="end">{escape(topic)}</text>'
              for row, topic in enumerate(speed_ups)]
    for column, build in enumerate(builds):
        left = LABELS + column * (PANEL + GAP)

        def place(ratio):
            return left + PANEL * (min(max(math.log2(ratio), LEAST), MOST) - LEAST) / (MOST - LEAST)

        parts.append(f'<text x="{left}" y="44" font-weight="bold">{build}</text>')
        for power in range(LEAST, MOST + 1):
            x = place(2.0**power)
            parts.append(f'<path d="M{x:.0f} {TOP - 10}V{bottom - 6}" '
                         f'stroke="{"#555" if power in (0, 1) else "#ddd"}"/>')
            if power in (0, 1, 3, 5):
                parts.append(f'<text x="{x:.0f}" y="{bottom + 10}" text-anchor="middle">{2**power}x</text>')
        parts += [f'<circle cx="{place(max(ratio, 0.01)):.1f}" cy="{TOP + LINE * row}" r="3.5" opacity="0.7" '
                  f'fill="{"#0072b2" if ratio >= 1 else "#d55e00"}"/>'
                  for row, ratios in enumerate(speed_ups.values()) for ratio in ratios.get(build, [])]
    return "\n".join(parts) + "\n</svg>\n"
