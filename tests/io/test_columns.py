"""Which columns are samples, in simulated tables with the layouts of other programs' results."""

import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ordomics import InputError, read_matrix
from ordomics.options import command_line_spelling
from tests.notes import notes_of

NUMBERED = ["wt_1", "wt_2", "wt_3", "ko_1", "ko_2", "ko_3"]
TISSUES = ["liver", "brain", "heart", "lung", "skin", "spleen"]


def counts(n_genes=200, names=NUMBERED, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(4.5, 1.5, (n_genes, 1)) * rng.uniform(0.5, 2, len(names))
    genes = pd.Index([f"g{n}" for n in range(n_genes)], name="gene")
    return pd.DataFrame(rng.poisson(rng.gamma(10, means / 10)), genes, names)


def uniform(frame, low, high):
    return np.random.default_rng(1).uniform(low, high, len(frame)).round(4)


def cpm(frame):
    return (frame / frame.sum() * 1e6).round(4)


@pytest.fixture(params=["tabs", "decimal commas", "frame"])
def read_table(request, read):
    def read_table(frame, **options):
        if request.param == "frame":
            return read_matrix(frame, **options)
        marks = {"sep": "\t"} if request.param == "tabs" else {"sep": ";", "decimal": ","}
        return read(frame.to_csv(**marks), **options)

    return read_table


def assert_holds(matrix, frame):
    assert (matrix.rows, matrix.columns) == (tuple(frame.index), tuple(frame.columns))
    assert_allclose(matrix.values, frame.to_numpy(float))


ADDED = {
    "GC": lambda x: uniform(x, 0.3, 0.7),
    "%GC": lambda x: uniform(x, 30, 70).round(),
    "exon_len": lambda x: uniform(x, 300, 9000).round(),
    "Mol. weight [kDa]": lambda x: uniform(x, 10, 200),
    "mzmed": lambda x: uniform(x, 80, 900),
    "RT [min]": lambda x: uniform(x, 1, 20),
    "ko_vs_wt": lambda x: uniform(x, -3, 3),
    "log2(fold_change)": lambda x: uniform(x, -3, 3),
    "heat.p.value": lambda x: uniform(x, 0, 1),
    "Variance": lambda x: x.var(axis=1),
    "SD": lambda x: x.std(axis=1),
    "Total": lambda x: x.sum(axis=1),
    "Max Count": lambda x: x.max(axis=1),
    "avg_first": lambda x: x.iloc[:, :3].mean(axis=1),
    "Veränderung": lambda x: uniform(x, -3, 3),
    "Remarks": lambda x: [""] * (len(x) - 1) + ["checked"],
    "product": lambda x: ["1,2-dioxygenase", "3", *(f"kinase {n}" for n in range(len(x) - 2))],
    "significant": lambda x: x.iloc[:, 0] > 100,
}


@pytest.mark.parametrize("names", [NUMBERED, TISSUES])
@pytest.mark.parametrize("scale", [lambda x: x, lambda x: np.log2(cpm(x) + 1)])
def test_a_column_of_another_kind_is_an_annotation(read_table, names, scale):
    samples = scale(counts(60, names))
    for heading, column in ADDED.items():
        matrix = read_table(samples.assign(**{heading: column(samples)}))
        assert_holds(matrix, samples)
        assert list(matrix.gene_annotations) == [heading]
        assert repr(heading) in notes_of(matrix)["columns_set_aside"]
    everything = samples.assign(**{name: column(samples) for name, column in ADDED.items()})
    assert_holds(read_table(everything), samples)


@pytest.mark.parametrize("ending", [".mzML", "_total", " (min)"])
def test_a_word_that_the_samples_share_raises_no_doubt(read_table, ending):
    samples = counts(names=[name + ending for name in TISSUES])
    others = {name: uniform(samples, 0, 1) for name in ("row m/z", "GC", "a_padj", "b_padj")}
    assert_holds(read_table(samples.assign(**others)), samples)


@pytest.mark.parametrize("heading", ["AveExpr", "Majority protein IDs", "tracking_id"])
def test_a_format_takes_no_sample_for_its_own(read_table, heading):
    samples = counts(names=["B", "F", "organoids", "hybrid", "Score"]).rename_axis("Protein IDs")
    table = samples.assign(**{heading: "x"})
    assert_holds(read_table(table), samples)


def test_a_table_that_starts_with_zeros_shows_no_total(read_table):
    samples = counts(1100).mul(np.arange(1100) >= 1000, axis=0)
    _, without_it = choices(read_table, samples.assign(Total=samples.sum(axis=1)), "'Total'")
    assert_holds(without_it, samples)


def test_summaries_are_known_by_their_numbers(read_table):
    samples = cpm(counts())
    table = samples.assign(Mittel=samples.mean(axis=1), wt_sd=samples.iloc[:, :3].std(axis=1))
    assert_holds(read_table(table.round(4)), samples)


ORDINARY_NAMES = [
    NUMBERED,
    TISSUES,
    ["naive", "GC", "MZ", "FC", "memory", "plasma"],
    ["YPD", "SD", "RT", "cold", "Total", "polyA"],
    ["0 min", "5 min", "15 min", "1 h", "2 h", "overnight"],
    ["control", "water", "1 ppm", "500 ppm", "5%", "50%"],
    ["GC_1", "GC_2", "ID3", "ID4", "control", "blank"],
    ["P1", "P2", "P3", "P1_norm", "P2_norm", "P3_norm"],
    ["raw_milk_1", "raw_milk_2", "raw_milk_3", "heated_1", "heated_2", "heated_3"],
    ["full_length_a", "full_length_b", "short_a", "short_b", "vector_a", "vector_b"],
    ["a_count", "b_count", "c_count", "d_count", "e_count", "f"],
    ["liver_wt", "liver_ko", "brain_wt", "brain_ko", "lung_wt", "lung_ko"],
    [f"logFC_{name}" for name in TISSUES],
    [f"{name}_nerve_{n}" for name in ("median", "ulnar") for n in (1, 2, 3)],
    [f"{name}_{n}" for name in ("low", "average", "high") for n in "ab"],
    ["peptides_1", "peptides_2", "FDR_1", "FDR_2", "vehicle_1", "vehicle_2"],
]


@pytest.mark.parametrize("names", ORDINARY_NAMES)
@pytest.mark.parametrize("n_genes", [4, 60])
def test_samples_stay_whatever_they_are_called(read_table, names, n_genes):
    samples = counts(n_genes, names)
    noise = pd.DataFrame(np.random.default_rng(0).normal(8, 1, samples.shape), samples.index, names)
    for table in (samples, cpm(samples), noise, *([noise - 8] if n_genes > 4 else [])):
        assert_holds(read_table(table), table)


@pytest.mark.parametrize(
    "name", ["median_nerve", "Mean Green", "Length", "FDR", "name", "Retention"]
)
def test_values_like_the_samples_outweigh_any_heading(read_table, name):
    samples = counts(names=[*TISSUES[:5], name])
    for table in (samples, cpm(samples), np.log2(cpm(samples) + 1)):
        assert_holds(read_table(table), table)


def test_summaries_that_look_like_samples_are_known_by_their_numbers(read_table):
    samples = counts()
    even = samples / samples.sum() * samples.sum().mean()
    summaries = {
        "mean of normalised": even.mean(axis=1),
        "wt median": even.iloc[:, :3].median(axis=1).round(),
        "Average": samples.mean(axis=1).round(),
        "treated": samples.iloc[:, 3:].mean(axis=1),
        "ko_avg": np.exp(np.log(samples.iloc[:, 3:] + 1).mean(axis=1)).round(),
    }
    for heading, column in summaries.items():
        assert_holds(read_table(samples.assign(**{heading: column})), samples)


def test_a_length_that_follows_the_counts_is_no_sample(read_table):
    samples = counts(400).mul(np.arange(400) % 3 > 0, axis=0)
    length = (500 + 3 * samples.mean(axis=1) * uniform(samples, 0.5, 2)).round()
    assert_holds(read_table(samples.assign(Length=length)), samples)


def choices(read_table, table, cause):
    with command_line_spelling(), pytest.raises(InputError, match=cause) as refusal:
        read_table(table)
    offers = [line.split("give ")[1] for line in str(refusal.value).splitlines() if "give " in line]
    return [read_table(table, columns=shlex.split(offer)[1::2]) for offer in offers]


def test_a_statistic_among_log_ratios_is_a_question(read_table):
    noise = np.random.default_rng(0).normal(size=(200, 6))
    table = pd.DataFrame(noise, counts().index, [*TISSUES[:5], "median"])
    with_it, without_it = choices(read_table, table, "'median'")
    assert_holds(with_it, table)
    assert_holds(without_it, table.iloc[:, :5])


@pytest.mark.parametrize("heading", ["gene", "gene.1", "V3"])
def test_pasted_tables_must_agree_in_their_ids(read_table, heading):
    samples = counts()
    table = samples.copy()
    table.insert(3, heading, samples.index)
    assert_holds(read_table(table), samples)
    table[heading] = [*samples.index[:190], *samples.index[191:], samples.index[190]]
    (before,) = choices(read_table, table, "'g191' in the row of 'g190'")
    assert_holds(before, samples.iloc[:, :3])


def test_pasted_entrez_ids_are_no_sample(read):
    assert read("gene,a,gene,b\n7,1,7,2\n9,3,9,4\n").values.tolist() == [[1, 2], [3, 4]]
    for heading, options in (("gene", {}), ("gene", {"columns": "b"}), ("gene.1", {})):
        with pytest.raises(InputError, match="other genes"):
            read(f"gene,a,{heading},b\n7,1,9,2\n9,3,7,4\n", **options)


@pytest.mark.parametrize(
    ("genes", "samples"),
    [
        ([f"ENSMUSG{n:011}" for n in range(30)], list("abcdef")),
        ([f"G{n}" for n in range(30)], [f"{'ACGT' * 3}{base * 4}-1" for base in "ACGT"]),
        ([f"G{n}" for n in range(30)], [f"GSM10{n}0" for n in range(4)]),
        ([*(f"G{n}" for n in range(600)), "Actb", "Gapdh", "B2m"], list("abcdef")),
    ],
)
def test_a_plainly_turned_table_is_a_question(read_table, genes, samples):
    table = counts(len(genes), samples).set_axis(genes)
    assert_holds(read_table(table), table)
    with pytest.raises(InputError, match=r"samples_in_rows=True.*columns=\['\*'\]"):
        read_table(table.T)
    assert_holds(read_table(table.T, samples_in_rows=True), table)
    assert_holds(read_table(table.T, columns="*"), table.T)


ODD_SAMPLES = {
    "deep": lambda x: x * 10_000,
    "shallow": lambda x: x // 300,
    "scaled": lambda x: x / x.sum(),
    "logged": lambda x: np.log2((x + 1) / x.median()),
    "unrelated": lambda x: x.to_numpy()[::-1],
    "zero": lambda x: 0 * x,
    "mostly missing": lambda x: x.where(np.arange(len(x)) > 190),
}


@pytest.mark.parametrize("names", [NUMBERED, [*NUMBERED[:5], "blank"], TISSUES])
def test_one_odd_sample_stays(read_table, names):
    for change in ODD_SAMPLES.values():
        for table in (counts(names=names), cpm(counts(names=names))):
            table[names[-1]] = change(table[names[-1]])
            assert_holds(read_table(table), table)


def test_the_features_of_a_sample_a_row_may_differ_in_kind(read_table):
    table = counts(names=["area", "height", "steps", "peaks", "flow", "dose"]).rename_axis("sample")
    table = table.assign(GC=uniform(table, 0, 1), mean=uniform(table, -1, 1), unread=np.nan)
    matrix = read_table(table.assign(operator="Ann"), samples_in_rows=True)
    assert_holds(matrix, table.T)
    assert list(matrix.sample_annotations) == ["operator"]
    with pytest.raises(InputError, match=r"'label'.*samples_in_rows=True"):
        read_table(table.assign(label="ill"))


def several_measures():
    x = counts()
    statistics = pd.DataFrame({"wt": 0, "ko": uniform(x, -2, 2), "FDR": uniform(x, 0, 1)}, x.index)
    return {
        "results": ([x, cpm(x).add_suffix(" CPM")], statistics),
        "tximport": ([cpm(x).add_prefix("abundance."), (x * 1.01).add_prefix("counts.")], None),
        "rsem": ([cpm(x).add_suffix("_TPM"), (cpm(x) / 2).add_suffix("_FPKM")], None),
        "unknown words": ([x, cpm(x).add_suffix("_skaliert")], None),
        "maxquant": ([x.add_prefix("Intensity "), x.add_prefix("LFQ intensity ")], None),
        "fragpipe": ([x.add_suffix(" Intensity"), x.add_suffix(" Unique Intensity")], None),
        "contrasts": ([(x / 9).add_suffix("_log2FC"), (1 / (x + 1)).add_suffix("_padj")], None),
    }


@pytest.mark.parametrize("kind", several_measures())
def test_each_offered_choice_of_measure_reads_that_measure(read_table, kind):
    groups, others = several_measures()[kind]
    table = pd.concat([others, *groups], axis=1)
    with command_line_spelling(), pytest.raises(InputError, match="several kinds") as refusal:
        read_table(table)
    offers = str(refusal.value).splitlines()[1:]
    for group, offer in zip(groups, offers, strict=True):
        assert_holds(read_table(table, columns=shlex.split(offer.split(": give ")[1])[1::2]), group)


def protein_groups(measures):
    x = counts(300, ["a1", "a2", "b1"]).rename_axis("Protein IDs")
    table = pd.DataFrame(index=x.index).assign(
        **{
            "Peptide counts (all)": ["7;2" if n % 9 == 8 else "7" for n in range(len(x))],
            "Peptide counts (unique)": x.a1 // 20,
            "Gene names": x.index.str.upper(),
            "Number of proteins": 1 + x.a1 % 2,
            "Peptides a1": x.a1 // 20,
            "Sequence coverage [%]": uniform(x, 1, 80),
            "Fraction 1": x.a1 // 30,
            "Q-value": 0,
            "Score": x.a2 / 7,
            "Identification type a1": "By MS/MS",
            "Intensity": x.sum(axis=1) * 91_237,
            "MS/MS count": x.a1 // 9,
            "Only identified by site": "",
            "Reverse": [""] * 299 + ["+"],
            "Potential contaminant": ["+"] + [""] * 299,
            "id": range(300),
            "Best MS/MS": "12;40",
        }
    )
    groups = [(x * 91_237).add_prefix(f"{measure} ") for measure in measures]
    return pd.concat([table, *groups], axis=1), groups[-1].iloc[1:-1]


def test_maxquant_loses_its_decoys_and_contaminants(read_table, small_blocks):
    table, proteins = protein_groups(["Intensity", "iBAQ", "LFQ intensity"])
    matrix = read_table(table, columns="LFQ intensity *")
    assert_holds(matrix, proteins)
    assert matrix.symbols[0] == "G1"
    assert "'g0', 'g299'" in notes_of(matrix)["decoys_left_out"]
    table, proteins = protein_groups(["Intensity"])
    assert_holds(read_table(table), proteins)


EXPORTS = {
    "cuffdiff": (
        "tracking_id,class_code,gene_short_name,locus,length,coverage,x_FPKM,x_conf_lo,x_conf_hi,"
        "x_status,y_FPKM,y_conf_lo,y_conf_hi,y_status\n"
        "g,-,A,c:1-9,-,-,1,0.5,3,OK,2,1.5,3,OK\nh,-,B,c:20-29,-,-,3,2.5,4,OK,4,1.5,5,FAIL\n",
        "x_FPKM,y_FPKM",
    ),
    "cuffdiff counts": (
        "tracking_id,x_count,x_count_variance,x_count_uncertainty_var,x_status,y_count,"
        "y_count_uncertainty_var,y_status\ng,1,2,0,OK,2,0,OK\nh,3,5,0,OK,4,0,OK\n",
        "x_count,y_count",
    ),
    "dia-nn": (
        "Protein.Group,Genes,N.Sequences,N.Proteotypic.Sequences,x.raw,y.raw\n"
        "g,4001,2,1,1,2\nh,LOC5,3,3,3,4\n",
        "x.raw,y.raw",
    ),
    "symbols that are mostly numbers": ("id,Genes,x,y\ng,4001,1,2\nh,LOC5,3,4\n", "x,y"),
    "mzmine": (
        "row ID,row m/z,row retention time,row CCS,best ion,neutral M mass,x.raw Peak RT,"
        "x.raw Peak area,y.mzML Peak area,\ng,181.07,1.2,,,,1.2,1,2,\n"
        "h,205.1,3.8,,[M+H]+,204.1,3.8,3,4,\n",
        "x.raw Peak area,y.mzML Peak area",
    ),
    "xcms": ("name,mz,rt,npeaks,x,y\ng,181.07,61.5,40,1,2\nh,205.1,200.3,38,3,4\n", "x,y"),
    "nanostring": (
        "Code Class,Name,Accession,x,y\nEndogenous,g,NM_1.1,1,2\nHousekeeping,h,NM_2.1,3,4\n",
        "x,y",
    ),
    "nsolver": (
        "Probe Name,Accession #,Class Name,Avg Count,Min Count,Max Count,%CV,x,y\n"
        "g,NM_1.1,Endogenous,1.5,1,2,47.1,1,2\nh,NM_2.1,Endogenous,3.5,3,4,20.2,3,4\n",
        "x,y",
    ),
    "gtex": ("#1.3\n2,2,2,0\nid,Name,Description,x,y\n0,g,A,1,2\n1,h,B,3,4\n", "x,y"),
    "gtex without its sizes": ("id,Name,Description,x,y\n0,g,A,1,2\n1,h,B,3,4\n", "x,y"),
    "running number": ("#,Compound,x,y\n1,g,1,2\n2,h,3,4\n", "x,y"),
    "remarks first": ("Remarks,x,y,gene\nchecked,1,2,g\n,3,4,h\n", "x,y"),
    "numbered": ("No.,Gene,0,10\n1,g,1,2\n2,h,3,4\n", "0,10"),
    "a remark in an empty row": ("gene,x,y,note\ng,1,2,\n,,,new\nh,3,4,\n", "x,y"),
    "empty columns": ("gene,x,spare,y,z\ng,1,,2,NA\nh,3,,4,NA\n", "x,y"),
    "absent annotations": ("gene,x,y,Length,note\ng,1,2,900,new\nh,3,4\n", "x,y"),
}


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("program", EXPORTS)
def test_small_exports(read, program, delimiter):
    text, samples = EXPORTS[program]
    expected = pd.DataFrame([[1, 2], [3, 4]], ["g", "h"], samples.split(","))
    assert_holds(read(text.replace(",", delimiter)), expected)


def test_a_running_number_may_be_the_only_id(read):
    matrix = read("#\tx\ty\n1\t5\t6\n2\t7\t8\n")
    assert (matrix.rows, matrix.columns) == (("1", "2"), ("x", "y"))


@pytest.mark.parametrize("word", ["n.d.", "<LOD", "#DIV/0!"])
def test_words_in_a_sample_stay_errors(read, small_blocks, word):
    late_number = "gene,liver,brain\n" + f"g,1,{word}\n" * 50 + "h,1,2\n"
    in_series = "gene,s1,s2\n" + f"g,1,{word}\n" * 50
    for text in (late_number, in_series):
        with pytest.raises(InputError, match=f"line 2, column 3.*'{word}'"):
            read(text)


def test_a_sample_that_starts_empty_stays(read, small_blocks):
    matrix = read("gene,liver,brain\n" + "".join(f"g{n},1,\n" for n in range(50)) + "h,1,2\n")
    assert matrix.values[-1].tolist() == [1, 2]


def test_columns_are_chosen_by_glob_and_by_name(read):
    text = "gene,s1,s2,strand,Length,other\ng,1,2,+,9,5\nh,3,4,-,8,6\n"
    assert read(text, columns="s*").columns == ("s1", "s2")
    assert read(text, columns=["s*", "Length"], ignore_columns="s2").columns == ("s1", "Length")
    assert read(text, columns="s?", samples_in_rows=True).rows == ("s1", "s2")
    with pytest.raises(InputError, match=r"`columns`.*'x\*'.*'s1'"):
        read(text, columns=["s1", "x*"])


def long_tables():
    long = counts(30).stack().rename_axis(["gene", "sample"]).rename("value").reset_index()
    keyed = long.assign(time=long.index % 6 // 3 * 24, replicate=long.index % 3 + 1)
    return {
        "by name": long.set_index("gene"),
        "samples first": long.set_index("sample").sort_index(),
        "numbered rows": long.set_axis(["Var1", "Var2", "value"], axis=1).rename_axis(""),
        "by numbers": keyed.set_index("gene")[["time", "replicate", "value"]],
        "two values": keyed.set_index("gene").assign(error=np.arange(180) / 7),
        "incomplete": long.set_index("gene").sample(frac=0.45, random_state=0),
    }


@pytest.mark.parametrize("kind", long_tables())
def test_a_long_table_is_refused(read, kind):
    with pytest.raises(InputError, match=r"long table.*pivot"):
        read(long_tables()[kind].to_csv())


@pytest.mark.parametrize("highest", [1, 2, 1000])
def test_repeated_ids_make_no_long_table(read, highest):
    table = counts(60).clip(upper=10**6) % (highest + 1)
    table.index = pd.Index([f"g{n // 3}" for n in range(60)], name="gene")
    assert read(table.assign(site=list("STY") * 19 + list("SSS")).to_csv()).shape == (60, 6)
