"""Report sections of your own, here for the game in attributes.py. From this folder:

emcomm simulate --game attributes:AttributeGame --population 10 --out runs/attributes
emcomm analyze runs/attributes --sections attribute_sections
"""

from emcomm.analysis.report import Measure, Plot, Section, Table, plotting

MEASURES = {"stimuli": Measure("objects named", "count", "The objects that share a message.")}


def sections(histories, tables):
    usage = tables["term_usage"]
    ambiguous = usage[usage.stimuli > 1].sort_values("stimuli", ascending=False)

    def draw():
        figure, (axes,) = plotting.panels(1)
        counts = usage.stimuli.value_counts()
        axes.bar(counts.index, counts)
        axes.set(xlabel="objects named", ylabel="messages")
        plotting.whole_numbers(axes)
        return figure

    blocks = [
        f"{len(ambiguous)} of {len(usage)} messages name more than one object.",
        Plot("ambiguity", "How many objects each message names.", draw),
        Table("The ambiguous messages.", ambiguous[["folder", "run", "message", "stimuli"]]),
    ]
    return [Section("Ambiguity", blocks)]
