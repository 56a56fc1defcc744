# Classes are cut into parts, which are dealt into the phases' slots (Hemati et al. 2023, slot-based).
name: cir_slots
_target_: glnpipe.data.scenarios.cir_slots
total_phases: 10
slots: null  # of each phase; by default enough for each class to appear twice
