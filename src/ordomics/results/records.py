"""``run.json``: how a result was made, as one typed record for each kind of result.

The names of the fields are the keys of the file, and a record's tag is its ``kind``.
"""

from typing import Any, ClassVar, TypedDict

from msgspec import Struct

from ordomics.io.matrix import Source
from ordomics.notes import Note
from ordomics.version import __version__

FORMAT = 3


class Manifest(Struct, kw_only=True):
    """The keys that every format has, so that any version can replace any result."""

    format: int = FORMAT
    version: str = __version__
    command: str
    files: list[str] = []
    complete: bool = False
    purpose: dict[str, Any] = {}
    """All that decides the result, if the run could be resumed."""
    checksums: dict[str, int] = {}


class Provenance(TypedDict):
    """What was run, on which files, and how long it took."""

    command: str
    options: dict[str, Any]
    inputs: list[Source]
    seconds: dict[str, float]


class Account(TypedDict):
    """What a run tells its user."""

    summary: list[str]
    notes: list[Note]
    methods: str


class RunRecord(Manifest, kw_only=True, tag_field="kind"):
    """What all results record."""

    opens_as: ClassVar[str]
    """The result's class in the top-level package. By name, only its own feature is imported."""

    options: dict[str, Any] = {}
    inputs: list[Source] = []
    seconds: dict[str, float] = {}
    summary: list[str] = []
    notes: list[Note] = []
    note_codes: list[str] = []
    """The code of each note. Formats 1 and 2 have none."""
    methods: str = ""
    links: dict[str, str] = {}
    """The files that the report links to, by the text of each link."""


class MiningRecord(RunRecord, kw_only=True, tag="mining"):
    """A run of `mine` or `deep`."""

    opens_as = "Biclusters"

    shape: tuple[int, int]
    n_biclusters: int
    significance: str
    units_resumed: int = 0
    advice: list[str] = []

    @property
    def is_count(self) -> bool:
        return self.options.get("count", False)


class DiscoveryRecord(MiningRecord, kw_only=True, tag="discovery"):
    """A run of `discover`."""

    traits: list[str] = []
    """Which traits the biclusters follow, in words."""
    n_left_out: int = 0
    """The biclusters that `top` cut off."""


class GroupsRecord(DiscoveryRecord, kw_only=True, tag="groups"):
    """A run of `discover` with `group_by`."""

    groups: list[str]
    changes: dict[str, tuple[int, int]] = {}
    """By contrast, how many genes go up and how many down."""


class ScoresRecord(RunRecord, kw_only=True, tag="scores"):
    """A run of `score`."""

    opens_as = "Scores"

    shape: tuple[int, int]
    n_biclusters: int
    discovered_in: list[Source]
    names: dict[int, str] = {}
    """Those of the biclusters, by id."""


class EnrichmentRecord(RunRecord, kw_only=True, tag="enrichment"):
    """A run of `enrich`."""

    opens_as = "Enrichment"

    n_biclusters: int
    n_lists: int
    n_terms: int
    n_findings: int
    releases: dict[str, str | None]
    list_names: list[str] = []


class ClusteringRecord(RunRecord, kw_only=True, tag="clustering"):
    """A run of `cluster`."""

    opens_as = "Clustering"

    n_samples: int
    n_genes: int
    n_clusters: int
    structure: str
    adjusted_rand: float | None
    outliers: list[str] = []


class FiguresRecord(RunRecord, tag="figures"):
    """A run of `figures`."""

    opens_as = "SavedFigures"


class TrainingRecord(RunRecord, tag="training"):
    """A run of `train`."""

    opens_as = "Training"


class RecognitionRecord(TrainingRecord, kw_only=True, tag="recognition"):
    """A run of `train_sensor`."""

    scaling: str = ""


class PredictionRecord(RunRecord, kw_only=True, tag="predictions"):
    """A run of `predict`, or of `predict_sensor` with a recogniser."""

    opens_as = "Predictions"

    failures: list[str] = []
    """The photos that could not be read."""
    dyes: list[str] = []


class ConcentrationRecord(PredictionRecord, kw_only=True, tag="concentrations"):
    """A run of `predict_sensor` with a calibration."""

    opens_as = "Concentrations"

    targets: list[str]


class CalibrationRecord(ConcentrationRecord, tag="calibration"):
    """A run of `calibrate_sensor`."""

    opens_as = "Calibration"


class SpotsRecord(RunRecord, tag="spots"):
    """A run of `locate_spots`."""

    opens_as = "Spots"


class SimulationRecord(RunRecord, tag="simulation"):
    """A run of `simulate_sensor`."""

    opens_as = "Simulation"


class ReadingRecord(RunRecord, kw_only=True):
    """A run of `read_sensor`."""

    opens_as = "Responses"

    n_samples: int
    failures: list[str] = []
    dyes: list[str] = []
    tone_notes: list[str] = []
    """Those of the notes that cast doubt on whatever rests on the responses."""


class ArrayRecord(ReadingRecord, kw_only=True, tag="array"):
    """The reading of an array, before and after exposure."""

    n_pairs: int
    map_range: list[int | float]
    tone_shifted: list[str] = []


class PlateRecord(ReadingRecord, kw_only=True, tag="plate"):
    """The reading of a plate."""

    blanks: list[str]
    strongest_channel: str


AnyRecord = (
    MiningRecord
    | DiscoveryRecord
    | GroupsRecord
    | ScoresRecord
    | EnrichmentRecord
    | ClusteringRecord
    | FiguresRecord
    | TrainingRecord
    | RecognitionRecord
    | PredictionRecord
    | ConcentrationRecord
    | CalibrationRecord
    | SpotsRecord
    | SimulationRecord
    | ArrayRecord
    | PlateRecord
)
