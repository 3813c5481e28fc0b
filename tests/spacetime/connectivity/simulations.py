"""Simulated recordings with a known graph, for the tests and for the calibration study.

Times are in seconds, and a recording is a list of one sorted array for each neuron.
"""

import numpy as np


def draw_rates(rng, neuron_count, median_rate):
    return median_rate * rng.lognormal(0, 0.5, neuron_count)


def simulate_poisson(rng, rates, duration):
    return [np.sort(rng.uniform(0, duration, rng.poisson(rate * duration))) for rate in rates]


def simulate_modulated(rng, rates, duration, gain):
    """Poisson trains whose rates share the factor `gain`, a step function on a regular grid."""
    edges = np.linspace(0, duration, len(gain) + 1)
    integral = np.append(0, np.cumsum(gain)) * duration / gain.sum()
    return [np.interp(train, integral, edges) for train in simulate_poisson(rng, rates, duration)]


def simulate_refractory(rng, rates, duration):
    """Gamma renewal processes of shape 4, with an absolute refractory period of 3 ms."""
    trains = []
    for rate in rates:
        intervals = 0.003 + rng.gamma(4, 1 / (4 * rate), int(1.2 * rate * duration) + 10)
        train = np.cumsum(intervals)
        trains.append(train[train < duration])
    return trains


def add_bursts(rng, train, interval, mean_size=3):
    """Replace each spike by a geometric number of spikes, about `interval` apart."""
    sizes = rng.geometric(1 / mean_size, len(train))
    ranks = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    jitter = rng.normal(0, 0.0003, len(ranks)) * np.sqrt(ranks)
    return np.sort(np.repeat(train, sizes) + interval * ranks + jitter)


def simulate_bursting(rng, rates, duration):
    onsets = simulate_poisson(rng, rates / 3, duration)
    return [add_bursts(rng, train, rng.uniform(0.003, 0.006)) for train in onsets]


def simulate_drift(rng, rates, duration):
    """A common log rate with standard deviation 0.7, redrawn every 2 s."""
    return simulate_modulated(rng, rates, duration, rng.lognormal(0, 0.7, int(duration / 2)))


def simulate_up_down_states(rng, rates, duration):
    """States of 200 ms on average, with rates in the ratio 20 to 1."""
    is_up = np.cumsum(rng.random(int(duration / 0.01)) < 0.05) % 2
    return simulate_modulated(rng, rates, duration, 0.05 + 0.95 * is_up)


def simulate_oscillation(rng, rates, duration):
    """A common 40 Hz rhythm, to which each neuron locks at its own phase."""
    trains = []
    for train in simulate_poisson(rng, 2 * rates, duration):
        probability = 0.5 + 0.3 * np.cos(2 * np.pi * 40 * train + rng.normal(0, 1))
        trains.append(train[rng.random(len(train)) < probability])
    return trains


def simulate_network_bursts(rng, rates, duration, spread=0.002, participation=1.0, latency=0.0):
    """Two population events a second, with normal jitter `spread`. In a fraction `participation`
    of the neurons they hold 10% to 30% of the spikes, at a normal latency with standard
    deviation `latency` across neurons."""
    events = rng.uniform(0, duration, int(2 * duration))
    trains = []
    for train in simulate_poisson(rng, rates, duration):
        fraction = rng.uniform(0.1, 0.3) * (rng.random() < participation)
        is_locked = rng.random(len(train)) < fraction
        offsets = rng.normal(latency * rng.normal(), spread, len(train))
        locked = rng.choice(events, len(train)) + offsets
        trains.append(np.sort(np.where(is_locked, locked, train)))
    return trains


def simulate_stimulus_responses(rng, rates, duration):
    """A stimulus each second evokes 30% of the spikes. Each neuron responds after its own latency
    of 10 to 18 ms, with an alpha function whose time constant is 2 to 4 ms."""
    trains = []
    for train in simulate_poisson(rng, rates, duration):
        delays = rng.uniform(0.01, 0.018) + rng.gamma(2, rng.uniform(0.002, 0.004), len(train))
        is_evoked = rng.random(len(train)) < 0.3
        trains.append(np.sort(np.where(is_evoked, np.floor(train) + delays, train)))
    return trains


def simulate_ripples(rng, rates, duration):
    """An event every 2 s holds 25% of the spikes, within about 15 ms of its centre. They lock
    to a 170 Hz rhythm, at a phase with standard deviation 0.7 across neurons."""
    events = rng.uniform(0, duration, int(duration / 2))
    trains = []
    for train in simulate_poisson(rng, rates, duration):
        phases = rng.normal(0, 0.7) + rng.vonmises(0, 1, len(train))
        cycles = np.round(rng.normal(0, 0.015 * 170, len(train))) + phases / (2 * np.pi)
        locked = rng.choice(events, len(train)) + cycles / 170
        trains.append(np.sort(np.where(rng.random(len(train)) < 0.25, locked, train)))
    return trains


def censor_tetrodes(trains, dead_time=0.0015):
    """In each group of four neurons, delete the spikes within `dead_time` of another neuron's."""
    censored = []
    for neuron, train in enumerate(trains):
        group = range(neuron - neuron % 4, min(neuron - neuron % 4 + 4, len(trains)))
        others = np.sort(np.concatenate([[], *(trains[k] for k in group if k != neuron)]))
        is_isolated = others.searchsorted(train - dead_time) == others.searchsorted(
            train + dead_time
        )
        censored.append(train[is_isolated])
    return censored


UNCONNECTED_MODELS = {
    "Poisson": simulate_poisson,
    "Refractory": simulate_refractory,
    "Bursting neurons": simulate_bursting,
    "Shared drift": simulate_drift,
    "Up and down states": simulate_up_down_states,
    "40 Hz rhythm": simulate_oscillation,
    "Network bursts, 2 ms jitter": simulate_network_bursts,
    "Network bursts, 10 ms jitter": lambda *args: simulate_network_bursts(*args, spread=0.01),
    "Network bursts, unequal latencies": lambda *args: simulate_network_bursts(
        *args, spread=0.004, latency=0.002
    ),
    "Bursts in a third of the neurons": lambda *args: simulate_network_bursts(
        *args, participation=1 / 3
    ),
    "Tetrode dead time": lambda *args: censor_tetrodes(simulate_poisson(*args)),
    "Dead time and network bursts": lambda *args: censor_tetrodes(
        simulate_network_bursts(*args, spread=0.005)
    ),
    "Sharp stimulus responses": simulate_stimulus_responses,
    "170 Hz ripples": simulate_ripples,
}


def add_excitation(rng, source, target, efficacy, delay=0.0015, time_constant=0.001):
    """`target` with an extra spike after a fraction `efficacy` of the spikes of `source`."""
    causes = source[rng.random(len(source)) < efficacy]
    evoked = causes + delay + rng.exponential(time_constant, len(causes))
    return np.sort(np.concatenate([target, evoked]))


def add_inhibition(rng, source, target, suppression, delay=0.0015, duration=0.006):
    """`target` without a fraction `suppression` of its spikes that closely follow `source`."""
    is_exposed = source.searchsorted(target - delay) > source.searchsorted(
        target - delay - duration
    )
    return target[~is_exposed | (rng.random(len(target)) >= suppression)]


def simulate_integrate_and_fire(
    rng,
    duration,
    rate=2.0,
    time_constant=0.002,
    max_delay=0.004,
    strength=0.2,
    common_input=0.1,
    common_time_constant=0.02,
    neuron_count=100,
):
    """A leaky integrate-and-fire network: its trains, and its weights [source, target].

    The threshold is 1, the reset 0 and the membrane time constant 20 ms. A fifth of the neurons
    inhibit, with twice the charge and twice the synaptic `time_constant`. Each pair is connected
    with probability 0.06, with a log-normal weight of median `strength` and a delay from 0.5 ms
    to `max_delay`. All neurons share an Ornstein-Uhlenbeck input of standard deviation
    `common_input`. Segments of 10 s run in parallel, after 3 s that tune each bias to its rate.
    """
    step = 0.0005
    leak = step / 0.02
    shape = (round(duration / 10), neuron_count)
    is_inhibitory = np.arange(neuron_count) % 5 == 4
    weights = strength * rng.lognormal(0, 0.4, (neuron_count, neuron_count))
    weights *= (rng.random(weights.shape) < 0.06) & ~np.eye(neuron_count, dtype=bool)
    weights[is_inhibitory] *= -2
    delays = rng.integers(1, round(max_delay / step) + 1, weights.shape)
    target_rates = draw_rates(rng, neuron_count, rate) * (1 + is_inhibitory)
    decay = np.exp(-step / time_constant / np.array([1, 2], np.float32))[:, None, None]
    common_decay = np.exp(-step / common_time_constant)

    arrivals = np.zeros((delays.max() + 1, 2, *shape), np.float32)
    currents = np.zeros((2, *shape), np.float32)
    potentials = np.zeros(shape, np.float32)
    common = np.zeros((shape[0], 1), np.float32)
    bias = np.full(neuron_count, 0.3, np.float32)
    charges = weights * (1 - decay.ravel()[is_inhibitory.astype(int), None])
    spike_times = []
    spike_neurons = []
    for index in range(-6000, 20_000):
        currents *= decay
        currents += arrivals[index % len(arrivals)]
        arrivals[index % len(arrivals)] = 0
        common *= common_decay
        common += common_input * np.sqrt(1 - common_decay**2) * rng.normal(size=common.shape)
        potentials += leak * (bias + common - potentials) + currents[0] + currents[1]
        potentials += 0.2 * (rng.random(shape, np.float32) - 0.5)
        segments, sources = np.divmod(np.flatnonzero(potentials >= 1), neuron_count)
        potentials[segments, sources] = 0
        spikes, targets = np.nonzero(weights[sources])
        synapses = sources[spikes], targets
        slots = (index + delays[synapses]) % len(arrivals)
        kinds = is_inhibitory[synapses[0]].astype(int)
        np.add.at(arrivals, (slots, kinds, segments[spikes], targets), charges[synapses])
        if index < 0:
            observed_rates = np.bincount(sources, minlength=neuron_count) / (shape[0] * step)
            bias += 0.0005 * (1 - observed_rates / target_rates)
        else:
            spike_times.append(10 * segments + step * index)
            spike_neurons.append(sources)
    times = np.concatenate(spike_times)
    neurons = np.concatenate(spike_neurons)
    return [np.sort(times[neurons == neuron]) for neuron in range(neuron_count)], weights


def add_random_links(rng, trains, probability=0.06):
    """`trains` with random links, and their signs [source, target]. Every fifth neuron inhibits.

    Excitation has a median efficacy of 0.015, a delay of 0.7 to 4 ms and a time constant of 0.5
    to 3 ms. Inhibition removes 50% to 90% of the spikes for 3 to 10 ms, after 1 to 3 ms.
    """
    trains = list(trains)
    signs = (rng.random((len(trains),) * 2) < probability) * (1 - np.eye(len(trains)))
    signs[4::5] *= -1
    for source, target in np.argwhere(signs):
        pair = trains[source], trains[target]
        if signs[source, target] > 0:
            timing = rng.uniform([0.0007, 0.0005], [0.004, 0.003])
            trains[target] = add_excitation(rng, *pair, 0.015 * rng.lognormal(0, 0.6), *timing)
        else:
            timing = rng.uniform([0.001, 0.003], [0.003, 0.01])
            trains[target] = add_inhibition(rng, *pair, rng.uniform(0.5, 0.9), *timing)
    return trains, signs
