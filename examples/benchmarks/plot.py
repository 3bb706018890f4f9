"""Plot accuracy against fit time from the saved results of time_to_accuracy.py."""

from pathlib import Path

from common import parser, tuned_and_peers
from matplotlib.ticker import PercentFormatter

from skdigits import list_models
from skdigits.plotting import TradeoffDisplay

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "accuracy_vs_time.png"


def main():
    table = tuned_and_peers(parser(__doc__).parse_args().results)
    table.columns = ["fit_time", "mean"]
    display = TradeoffDisplay(table).plot()
    colours = ["C0" if name in list_models() else "grey" for name in table.index]
    display.ax_.collections[0].set_color(colours)
    display.ax_.yaxis.set_major_formatter(PercentFormatter(1, decimals=2))
    display.ax_.set(
        ylabel="Accuracy on MNIST's test set",
        title="skdigits (blue) and its peers (grey) on two CPU cores",
    )
    # These have no room on their right.
    for text in display.ax_.texts:
        if text.get_text().startswith("scratch_cnn"):
            text.set(position=(-5, 5), ha="right", va="baseline")
    display.ax_.set_xlim(left=0.15)
    display.figure_.savefig(PICTURE, dpi=120)


if __name__ == "__main__":
    main()
