import pytest

from dmf.link.errors import DmfError
from sim.proofs.prover import INDUCTION, REACHABILITY, Model, Proof, UndecidedError

# Random runs cannot guess the key 20 times in a row, so only a prover can open the lock.
LOCK = """
module lock (input logic clk, input logic [31:0] key);
  logic [4:0] right = '0;
  always_ff @(posedge clk) right <= key == 32'h1234_5678 && right != 20 ? right + 1'b1 : '0;
  always_comb begin
    stays_in_range : assert (right <= 20);
    stays_shut : assert (right != 20);
    passes_its_end : cover (right == 21);
  end
endmodule
"""


def model_of(text, engine, folder):
    (folder / "lock.sv").write_text(text)
    return Model(Proof("lock", engine=engine), [folder / "lock.sv"], folder)


@pytest.mark.parametrize("engine", [INDUCTION, REACHABILITY], ids=["induction", "reachability"])
def test_each_engine_finds_what_random_runs_cannot(engine, tmp_path):
    model = model_of(LOCK, engine, tmp_path)
    assert model.search(model.assertions) == "stays_shut"
    assert model.search(["stays_in_range"]) is None
    assert model.search(model.covers) is None


def test_an_engine_that_gives_up_proves_nothing(tmp_path):
    for engine in ("pdr -F 3", "reach -F 3", "no_such_command"):
        with pytest.raises(UndecidedError, match="no verdict on stays_shut"):
            model_of(LOCK, engine, tmp_path).search(["stays_shut"])


def test_an_unknown_property_and_an_assumption_are_refused(tmp_path):
    with pytest.raises(ValueError, match="no property stays_open"):
        model_of(LOCK, INDUCTION, tmp_path).search(["stays_open"])
    with pytest.raises(DmfError, match=r"\$assume"):
        model_of(LOCK.replace("cover", "assume"), INDUCTION, tmp_path)
