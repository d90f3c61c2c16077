"""`python -m rlbench report [EXPERIMENT...]`"""

from pathlib import Path

from rlbench.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parsed = Parser("report", "Regenerates results/.", words="EXPERIMENT").read(arguments)

    from rlbench.analysis import stored
    from rlbench.analysis.check.baseline import write_baseline
    from rlbench.analysis.experiment import experiment_names, find_experiment
    from rlbench.sweeps.manifest import write_manifest
    from rlbench.sweeps.request import from_overrides

    overrides = from_overrides(word for word in parsed.overrides if "=" in word)
    out, folders = Path(overrides.pop("out", ["results"])[0]), tuple(parsed.config_dir)
    for name in [word for word in parsed.overrides if "=" not in word] or experiment_names(folders):
        experiment = find_experiment(name, folders)
        tables, folder = experiment.run(overrides), out / experiment.name
        folder.mkdir(parents=True, exist_ok=True)
        stored.write_tables(experiment, tables, folder)
        write_baseline(tables, folder)
        stored.write_claims(experiment.claims(tables), folder)
        manifest = stored.stable_manifest(tables.manifest, f"python -m rlbench report {name}")
        manifest["files"] = sorted(file.name for file in folder.glob("*.csv*"))
        write_manifest(manifest, folder)
    return 0
