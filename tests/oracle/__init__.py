"""Generates CUDA Fortran programs from seeds, for differential testing of cufrt.

Each program has a CUDA form and an equivalent plain Fortran form. The plain form, built by stock
flang, gives the expected output. A program consists of independent parts, called scenarios.

    fortran/           types, expressions, statements, and the marked text of both forms
    device/            device data, arguments, launches and atomics
    scenarios/         the generators for each kind of scenario
    program.py         combines scenarios into a program: `generate_program(seed)`
    classification.py  classifies cufrt's result for a program as correct, rejected or wrong
    campaign.py        classifies a range of seeds: `PYTHONPATH=tests python -m oracle --help`

Every program is valid: it has no data race, uninitialized read or memory leak. All values are
integral and never overflow, so results do not depend on the order of evaluation.
"""
