"""The core's registers. Generated from registers.rdl by `python -m firmware.registers`."""

from dmf_host.register_field import Field

FIELDS = {
    # ADI's driver writes this as a buffer opens. Any write begins a capture.
    "channel_enable": Field(0x0400, 0, 1, "rw", reset=0x0),
    # "DMFC" in ASCII.
    "identity": Field(0x1000, 0, 32, "r", reset=0x444D4643),
    # Rises when a field moves or changes meaning.
    "map_version": Field(0x1004, 0, 32, "r", reset=0x3),
    # The first 8 hex digits of the model file's SHA-256.
    "model_hash": Field(0x1008, 0, 32, "r"),
    # Of the link that the core was built for, as are the next six.
    "samples_per_symbol": Field(0x100C, 0, 8, "r"),
    "tap_count": Field(0x100C, 16, 16, "r"),
    "symbol_rate_hz": Field(0x1010, 0, 32, "r"),
    "carrier_hz": Field(0x1014, 0, 32, "r"),
    # The roll-off times a million.
    "roll_off_ppm": Field(0x1018, 0, 32, "r"),
    "frame_symbols": Field(0x101C, 0, 32, "r"),
    "preamble_symbols": Field(0x1020, 0, 32, "r"),
    # 0 adaptive, 1 blind, 2 CMF, 3 `override`. Any write to this word restarts the core.
    "mode": Field(0x1200, 0, 2, "rw", reset=0x0),
    # 0, 1 or 2 for 4-, 16- or 64-QAM; 3 acts as 2. It resets to the link's order.
    "qam": Field(0x1200, 4, 2, "rw"),
    # 0 finds the product's own preamble; 1 finds the one in `preamble`.
    "own_preamble": Field(0x1200, 8, 1, "rw", reset=0x0),
    # Resets the receiver and its counts, and empties the canceller. Takes up `preamble` and `override`.
    "restart": Field(0x1204, 0, 1, "pulse", reset=0x0),
    # Takes a snapshot of all that is marked as latched.
    "latch": Field(0x1204, 1, 1, "pulse", reset=0x0),
    # Zeroes the bit counts and `lost_symbols`. With `latch`, it follows the snapshot and loses nothing.
    "clear": Field(0x1204, 2, 1, "pulse", reset=0x0),
    # Puts `canceller` into use between two symbols. With `restart`, it follows the restart.
    "load_canceller": Field(0x1204, 3, 1, "pulse", reset=0x0),
    # The receiver is locked. Never set while it restarts or its clock is stopped.
    "locked": Field(0x1208, 0, 1, "r"),
    # A command is not yet done, or the receiver is in reset.
    "busy": Field(0x1208, 1, 1, "r"),
    # The ADC's clock runs. Without it, commands wait.
    "clock_running": Field(0x1208, 2, 1, "r"),
    # What the taps in use began as: 0 kept, 1 predicted, 2 the CMF, 3 `override`.
    "tap_source": Field(0x1208, 4, 2, "r"),
    # The transmitter's Q is flipped, and the taps undo that.
    "flipped": Field(0x1208, 6, 1, "r"),
    # The canceller has weights.
    "canceller_loaded": Field(0x1208, 8, 1, "r"),
    # They lower the error, so the canceller is not bypassed.
    "canceller_active": Field(0x1208, 9, 1, "r"),
    # The FIR was late, or a bank was written while in use.
    "fir_error": Field(0x120C, 0, 1, "w1c", reset=0x0),
    # A prediction missed its deadline.
    "prediction_late": Field(0x120C, 1, 1, "w1c", reset=0x0),
    # A capture dropped a symbol.
    "overflow": Field(0x120C, 2, 1, "w1c", reset=0x0),
    # Lock was lost, other than by a reset.
    "lock_lost": Field(0x120C, 3, 1, "w1c", reset=0x0),
    # The ADC's samples stopped being valid.
    "sample_gap": Field(0x120C, 4, 1, "w1c", reset=0x0),
    # The output's squared error over 256 symbols, for the EVM.
    "error_power": Field(0x1210, 0, 32, "r"),
    # The tracked clock offset.
    "clock_rate": Field(0x1214, 0, 16, "r", signed=True),
    # The solver's solutions that have gone into use since the restart.
    "solutions": Field(0x1218, 0, 32, "r"),
    # The last one's squared error, on the scale of `error_power`.
    "solver_error": Field(0x121C, 0, 32, "r"),
    # A running mean of the squared error before the canceller, on that scale.
    "error_before": Field(0x1220, 0, 32, "r"),
    # The same after the canceller, even while that is bypassed.
    "error_after": Field(0x1224, 0, 32, "r"),
    # Latched. Payload bits checked while locked.
    "bits": Field(0x1400, 0, 64, "r"),
    # Latched. Those of them that were wrong.
    "bit_errors": Field(0x1408, 0, 64, "r"),
    # Latched. Symbols dropped since the capture began.
    "dropped_symbols": Field(0x1410, 0, 64, "r"),
    # Latched. The capture's symbols before its first drop.
    "unbroken_symbols": Field(0x1418, 0, 64, "r"),
    # Latched. Predictions since the restart. At 0, `features` and `prediction` are old.
    "predictions": Field(0x1420, 0, 32, "r"),
    # Latched. Periods without lock since the first frame began.
    "lost_symbols": Field(0x1430, 0, 64, "r"),
    # Latched. The period in which the newest frame began.
    "frame_period": Field(0x1438, 0, 32, "r"),
    # Latched. The period of the capture's first symbol.
    "capture_period": Field(0x143C, 0, 32, "r"),
    # 64 symbols, a byte each, the first lowest: signed 4-bit levels, I low and Q high.
    "preamble": Field(0x1600, 0, 32, "rw", reset=0x0, count=16),
    # Latched. The newest block's features, one signed value in each word.
    "features": Field(0x1800, 0, 32, "r", count=16, signed=True),
    # Latched. The taps in use: I then Q of each, oldest sample first, then the 6 feedback taps.
    "taps": Field(0x2000, 0, 32, "r", count=1024, signed=True),
    # Latched. What the network made of `features`, laid out as `taps`.
    "prediction": Field(0x3000, 0, 32, "r", count=1024, signed=True),
    # The taps for mode 3, laid out as `taps`. A word's low 18 bits are kept.
    "override": Field(0x4000, 0, 32, "w", count=1024, signed=True),
    # The canceller's next weights, two in each word: 12 bits from bit 0, and 12 from bit 16.
    "canceller": Field(0x5000, 0, 32, "w", count=320, signed=True),
    # Its weights in use, laid out as `canceller` and sign-extended. Zeros if it has none.
    "canceller_in_use": Field(0x5800, 0, 32, "r", count=320, signed=True),
}
