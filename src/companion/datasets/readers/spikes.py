"""Readers of spike times and rasters, from one source or several."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from companion._validation import format_value, validate_choice, validate_number
from companion.datasets.readers.cells import make_natural_key
from companion.datasets.readers.grids import Column
from companion.datasets.readers.questions import AmbiguousInputError
from companion.datasets.readers.recordings import UNITS_PER_SECOND, Raster, SpikeTimes, Trials
from companion.datasets.readers.sources import Content, Source, get_source_name, load_content
from companion.datasets.readers.spike_layouts import UNIT_PATTERNS, read_trials
from companion.datasets.readers.spike_roles import LAYOUTS, TRIAL_STEMS, SpikeOptions
from companion.sequences import Frame

type Sources = Source | Iterable[Source] | Mapping[str, Source]
type Recording = SpikeTimes | Raster | Trials
PHY_METADATA = "params", "cluster_group"
FILE_CHOICES = {"each file is a trial": "trials", "each file has other neurons": "neurons"}


def read_spikes(
    source: Sources,
    *,
    unit: str | None = None,
    sampling_rate: float | None = None,
    neuron: Column | None = None,
    time: Column | None = None,
    roles: Mapping[Column, str] | None = None,
    layout: str | None = None,
    header: bool | None = None,
    rows: str | None = None,
    restarts: str | None = None,
    files: str | None = None,
    decimal: str | None = None,
    case: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Recording:
    """Read spikes from a file or frame, a directory, a list of files or a dict from name to file.

    Return `SpikeTimes`, a `Raster` for binned counts, or `Trials` of either. Times are converted to
    seconds if a heading, `unit` ("s", "ms", "us", "samples") or `sampling_rate` (in Hz) allows it.
    The other options are inferred. Where that is impossible, `AmbiguousInputError` asks for one.

    - `neuron`, `time`: the heading or index of that column;
    - `roles`: a dict from a column to "neuron", "trial", "time" or "ignored";
    - `layout`: "table" (a spike in each row), "columns" or "lines" (a neuron in each), "list"
      (one neuron) or "bins";
    - `header`: whether the first row is one; `rows`: whether a raster's are "bins" or "neurons";
    - `restarts`: whether a clock that restarts shows "trials" or rows that are "unsorted";
    - `files`: whether several files are "trials" or different "neurons";
    - `decimal`: "." or ","; `case`, `sheet` and `encoding` are as in `read_sequences`.

    >>> read_spikes(b"probe,unit,time_ms,amplitude\\nA,1,500,7.5\\nB,1,1250,9.1\\nA,1,2500,7.2")
    Time unit: s. Times: 'time_ms'. Neurons: 'probe', 'unit'. Ignored: 'amplitude'
    neuron  spikes  first  last  rate (Hz)
       A/1       2    0.5   2.5          1
       B/1       1   1.25  1.25        0.5
    """
    options = dict(locals())
    return _read_recording(options.pop("source"), options, in_seconds=True)


def read_spike_table(
    source: Source,
    *,
    neuron: Column | None = None,
    time: Column | None = None,
    trial: str | int | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    case: str | None = None,
    encoding: str | None = None,
    **options: object,
) -> SpikeTimes:
    """`read_spikes` for one trial of spike times, which keep the `unit` of the file.

    If the clock restarts with each trial, `trial` names the one to read.

    >>> read_spike_table(b"Unit;Time (s)\\nb;0,5\\na;1,25\\nb;2,5\\n")["b"].tolist()
    [0.5, 2.5]
    """
    options |= {"neuron": neuron, "time": time, "decimal": decimal, "case": case}
    options |= {"unit": unit, "encoding": encoding, "keeps_trials": trial is not None}
    recording = _read_recording(source, options)
    trials = {str(each.trial): each for each in recording.trials}
    if trial is None and len(trials) > 1:
        cause = f"the clock restarts with each trial of {get_source_name(source)}"
        choices = {f"trial {name}": name for name in list(trials)[:10]}
        raise AmbiguousInputError(f"{cause}, and read_spikes reads them all", "trial", choices)
    selected = recording if trial is None else trials[validate_choice("trial", str(trial), trials)]
    return _require_type(selected, SpikeTimes)


def read_spike_files(
    sources: Sources,
    *,
    unit: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    **options: object,
) -> SpikeTimes:
    """`read_spikes` for one file of times for each neuron. Times keep the `unit` of the files.

    Neurons are named after the files. An empty file is a silent neuron.

    >>> read_spike_files({"a": b"time (ms)\\n12\\n40\\n", "b": b"7.5, 30"})["b"].tolist()
    [7.5, 30.0]
    """
    options |= {"unit": unit, "decimal": decimal, "encoding": encoding, "default_layout": "list"}
    return _require_type(_read_recording(sources, options), SpikeTimes)


def read_raster(
    source: Source,
    *,
    rows: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    **options: object,
) -> Raster:
    """`read_spikes` for one trial of binned spikes: counts, or FALSE and TRUE.

    A header names the neurons, which are otherwise numbered from 0.

    >>> read_raster(b"bin,a,b\\n0,1,0\\n1,0,0\\n2,1,1\\n").spikes.astype(int).tolist()
    [[1, 0], [0, 0], [1, 1]]
    """
    options |= {"layout": "bins", "rows": rows, "decimal": decimal, "encoding": encoding}
    return _require_type(_read_recording(source, options), Raster)


def _require_type[T](recording: Recording, expected: type[T]) -> T:
    if not isinstance(recording, expected):
        found = "several trials" if isinstance(recording, Trials) else "binned counts"
        raise ValueError(f"the source holds {found}; read it with read_spikes")
    return recording


def _read_recording(
    source: Sources, keywords: Mapping[str, object], in_seconds: bool = False
) -> Recording:
    options = SpikeOptions(**keywords)  # type: ignore[arg-type]
    validate_choice("layout", options.layout, [None, *LAYOUTS.values()])
    validate_choice("header", options.header, [None, True, False])
    validate_choice("rows", options.rows, [None, "bins", "neurons"])
    validate_choice("decimal", options.decimal, [None, ".", ","])
    validate_choice("restarts", options.restarts, [None, "trials", "unsorted"])
    validate_choice("files", options.files, [None, *FILE_CHOICES.values()])
    if not isinstance(options.roles, Mapping | None):
        raise TypeError(
            f"roles must be a dict from column to role; got {format_value(options.roles)}"
        )
    unit = validate_choice("unit", options.unit, [None, *UNIT_PATTERNS])
    units = {unit}
    sampling_rate = options.sampling_rate
    if sampling_rate is not None:
        sampling_rate = validate_number("sampling_rate", sampling_rate, 0, ends="(]")
        units.add("samples")
    sources = _list_sources(source)
    options = replace(options, allows_no_rows=len(sources) > 1)
    if "spike_times" in sources and sources.keys() & {"spike_clusters", "spike_templates"}:
        times, stated_rate = _read_phy(sources)
        sampling_rate = sampling_rate or stated_rate
        recordings: dict[str, list] = {"": [replace(times, unit=unit or "samples")]}
    else:
        recordings = {
            name: read_trials(load_content(file, options.encoding, options.sheet), options)
            for name, file in sources.items()
        }
    units |= {trial.unit for trials in recordings.values() for trial in trials}
    if len(units := units - {None}) > 1:
        raise ValueError(f"the headings and options give different time units: {units}")
    trials = _combine_files(recordings, options.files)
    if isinstance(trials[0], SpikeTimes) and not any(len(x) for t in trials for x in t.values()):
        raise ValueError(f"there is no spike time in {format_value(list(sources))}")
    unit = next(iter(units), None)
    scale = (sampling_rate or UNITS_PER_SECOND.get(unit or "")) if in_seconds else None
    trials = [_convert_unit(trial, unit, scale) for trial in trials]
    return Trials(trials) if len(trials) > 1 else trials[0]


def _list_sources(source: Sources) -> dict[str, Source]:
    """The files of `source` by name, without directory or extension."""
    if isinstance(source, Mapping):
        return {str(name): file for name, file in source.items()}
    if isinstance(source, str | os.PathLike) and "\n" not in str(source):
        path = Path(source).expanduser()
        if path.name == "spike_times.npy" and path.with_name("spike_clusters.npy").is_file():
            path = path.parent
        if path.is_dir():
            paths = sorted(path.glob("[!.]*"), key=lambda file: make_natural_key(file.name))
            source = [file for file in paths if file.is_file()]
    is_single = isinstance(source, str | bytes | Frame) or hasattr(source, "read")
    files: list = list(source) if isinstance(source, Iterable) and not is_single else [source]
    names = [re.sub(r"(?i)(\.[a-z]+)?(\.gz|\.bz2|\.xz)?$", "", get_source_name(f)) for f in files]
    if "spike_times" not in names and len(set(names)) < len(names):
        raise ValueError(f"the names repeat, {format_value(names)}; pass a dict from name to file")
    if not files:
        raise ValueError("source must hold at least one file")
    return dict(zip(names, files))


def _read_phy(sources: dict[str, Source]) -> tuple[SpikeTimes, float | None]:
    """The spikes of Kilosort or phy, and the sampling rate if params.py is among `sources`."""
    used = ["spike_clusters" if "spike_clusters" in sources else "spike_templates", "spike_times"]
    arrays = [load_content(sources[name]).array for name in used]
    columns = [array.ravel().astype(float) for array in arrays if array is not None]
    if len(columns) < 2 or len(columns[0]) != len(columns[1]):
        raise ValueError(f"{used[0]} and spike_times must be .npy arrays of one length")
    content = Content("spike_times.npy", array=np.column_stack(columns))
    times = _require_type(read_trials(content, SpikeOptions("table", 0, 1))[0], SpikeTimes)
    parameters, groups = (
        load_content(sources[name]).text if name in sources else "" for name in PHY_METADATA
    )
    rate = re.search(r"(?m)^sample_rate\s*=\s*(\d+\.?\d*(e\+?\d+)?)", parameters)
    noise = re.findall(r"(?m)^(\d+)\tnoise$", groups) if "spike_clusters" in sources else []
    names = tuple(name for name in times if name not in noise)
    notes = [f"Neurons: the clusters of {used[0]}.npy"]
    notes += [f"Left out, since cluster_group labels them noise: {', '.join(noise)}"] * bool(noise)
    notes += [f"Sampling rate: {rate[1]} Hz"] if rate else []
    if ignored := sorted(sources.keys() - {*used, *PHY_METADATA}):
        notes.append(f"Ignored: {format_value(ignored)}")
    trains = tuple(times[name] for name in names)
    return SpikeTimes(names, trains, None, notes=tuple(notes)), float(rate[1]) if rate else None


def _combine_files(recordings: dict[str, list], files: str | None) -> list:
    """The trials of all `recordings`, each with the same neurons."""
    everything = [trial for trials in recordings.values() for trial in trials]
    if len(recordings) == 1 and everything[0].names != ("",):
        return everything
    if len({type(trial) for trial in everything}) > 1:
        raise ValueError(f"the files {format_value(list(recordings))} mix spike times and counts")
    is_raster = isinstance(everything[0], Raster)
    if files is None:
        is_per_neuron = not is_raster and all(len(trial.names) <= 1 for trial in everything)
        has_trial_names = all(
            re.search(TRIAL_STEMS.replace(" ", "|"), x.lower()) for x in recordings
        )
        has_unnamed = any(trial.names == ("",) for trial in everything)
        if not (has_trial_names and not has_unnamed or is_per_neuron):
            cause = f"each of the files {format_value(list(recordings))} has several neurons"
            raise AmbiguousInputError(cause, "files", FILE_CHOICES)
        files = "trials" if has_trial_names and not has_unnamed else "neurons"
    # NEST writes a file for each thread, and numbers the neurons across the files.
    own_names = [name for trials in recordings.values() for name in trials[0].names]
    keeps_names = len(set(own_names) - {""}) == len(own_names)
    keeps_names &= any(len(trial.names) != 1 for trial in everything)
    by_trial: dict[str | None, dict[str, np.ndarray]] = {}
    key: str | None
    for file, trials in recordings.items():
        for trial in trials:
            columns = trial.counts.T if is_raster else trial.times
            if files == "trials":
                key = "/".join(filter(None, [file, trial.trial]))
                names = [name or "0" for name in trial.names]
            else:
                key = trial.trial
                names = [f"{file}/{name}" if len(columns) > 1 else file for name in trial.names]
                names = list(trial.names) if keeps_names else names
            by_trial.setdefault(key, {}).update(zip(names, columns))
    names = list(dict.fromkeys(name for trains in by_trial.values() for name in trains))
    notes = [f"The files are {files}"] * (len(recordings) > 1)
    notes += dict.fromkeys(note for trial in everything for note in trial.notes)
    first = replace(everything[0], names=tuple(names), notes=tuple(notes[:12]))
    if not is_raster:
        return [
            replace(first, times=tuple(trains.get(name, np.zeros(0)) for name in names), trial=key)
            for key, trains in by_trial.items()
        ]
    rasters = []
    for key, trains in by_trial.items():
        if len(trains) < len(names) or len(set(map(len, trains.values()))) > 1:
            raise ValueError(f"every neuron must have the same bins; got {format_value(names)}")
        counts = np.column_stack([trains[name] for name in names])
        rasters.append(replace(first, spikes=counts > 0, counts=counts, trial=key))
    return rasters


def _convert_unit(
    trial: SpikeTimes | Raster, unit: str | None, units_per_second: float | None
) -> SpikeTimes | Raster:
    """`trial` in seconds, or in `unit` if `units_per_second` is None."""
    if units_per_second is None:
        return replace(trial, unit=unit)
    if isinstance(trial, Raster):
        width = trial.bin_width and trial.bin_width / units_per_second
        return replace(trial, bin_width=width, unit="s" if width else None)
    return replace(trial, times=tuple(times / units_per_second for times in trial.times), unit="s")
