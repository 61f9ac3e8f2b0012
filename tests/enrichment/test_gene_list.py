import openpyxl
import pytest

from ordomics import InputError
from ordomics.enrichment.query import read_gene_list
from tests.notes import notes_of


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "list.txt").write_text(text)
        return read_gene_list(path)

    return read


@pytest.mark.parametrize("genes", [("ACT1", "TUB1", "CDC3"), ("7157", "672", "675")])
@pytest.mark.parametrize(
    "form",
    [
        "{}\n{}\n{}\n",
        "{},\n{},\n{}\n",
        "{} {} {}",
        "sep=,\ngene\n{}\n{}\n{}\n",
        "Systematic Name\n{}\n{}\n#left out\n{}\n",
        "{}\t1.5\n{}\t-2.5\n{}\t3\n",
        '"x"\n"{}"\n"{}"\n"{}"\n',
        '"","x"\n"1","{}"\n"2","{}"\n"3","{}"\n',
        '"gene"\n"1" "{}"\n"2" "{}"\n"3" "{}"\n',
        '"","baseMean","padj"\n"{}",1.5,0.01\n"{}",2.5,NA\n"{}",2.5,0.1\n',
        "baseMean\tpadj\n{}\t1.5\t0.1\n{}\t2.5\t0.2\n{}\t2.5\t0.2\n",
        "count\tgene\nE1\t15\t{}\nE2\t25\t{}\nE3\t9\t{}\n",
        ",0\n0,{}\n1,{}\n2,{}\n",
        "Unnamed: 0,gene\n7,{}\n3,{}\n5,{}\n",
        "X,logFC\n{},1.5\n{},2.5\n{},3\n",
        "ID,Gene,logFC\n1,{},1.5\n2,{},2\n3,{},3\n",
        "sample,time,gene\na,1,{}\na,2,{}\nb,2,{}\n",
        "My genes\n\nrank\tlogFC\tGene\n1\t1.5\t{}\n2\t2\t{}\n3\t2\t{}\n",
    ],
)
def test_lists_as_people_save_them(read, form, genes):
    assert read(form.format(*genes)).names == list(genes)


def test_a_comma_within_a_name_stays(read):
    assert read("ARG5,6\nACT1\nTUB1\n").names == ["ARG5,6", "ACT1", "TUB1"]


@pytest.mark.parametrize(
    "text", ["", "gene\tlogFC\n", "up,down\nA,B\nC,\nD,\n", "5\t1.5\tA\n3\t2.5\tB\n"]
)
def test_an_unclear_list_is_refused(read, text):
    with pytest.raises(InputError, match=r"list\.txt.*gene"):
        read(text)


def test_the_sheet_and_the_column_are_named(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("down")):
        sheet.append(["entrez", "symbol"])
        sheet.append([7157, "TP53"])
    book.save(tmp_path / "lists.xlsx")
    names, _, notes = read_gene_list(tmp_path / "lists.xlsx")
    assert names == ["7157"]
    assert "'Sheet'" in notes_of(notes)["sheets_skipped"]
    assert "'entrez'" in notes_of(notes)["gene_column"]
