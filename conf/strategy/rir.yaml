name: rir
