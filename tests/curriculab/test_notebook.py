"""The example notebook, executed by a real kernel."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "own_model.ipynb"


def test_it_goes_from_a_new_study_through_its_own_model_to_a_report(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    (tmp_path / "analysis.py").write_text("raise RuntimeError('imported')")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    mistake = nbformat.v4.new_code_cell(
        "study.run('netwrok')", metadata={"tags": ["raises-exception"]}
    )
    notebook.cells.append(mistake)
    NotebookClient(notebook, timeout=None, startup_timeout=300).execute(cwd=tmp_path)

    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    imported = re.findall(r"^(?:import|from) (\w+)", "\n".join(c.source for c in code), re.M)
    assert set(imported) == {"curriculab", "numpy"}

    def shown(start):
        [cell] = [cell for cell in code if re.match(start, cell.source)]
        return [output.data for output in cell.outputs if "data" in output]

    *bars, said = shown(r"study\.fit")
    assert '<progress value="12" max="12">' in bars[0]["text/html"]
    assert "Lookup-fitted: fitted to 12 simulated participants" in said["text/plain"]
    assert "Lookup-fitted" in shown("report = ")[-1]["text/html"]
    assert shown(r"report\.figures")[-1]["image/png"]
    assert "Recalls where a cue" in shown("report$")[-1]["text/html"]
    assert (tmp_path / "hunt" / "report" / "index.html").exists()
    [message] = mistake.outputs[-1].traceback
    assert message.startswith("Error: 'netwrok' is not a model")
