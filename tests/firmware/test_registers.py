from collections import Counter

from dmf_host.register_map import FIELDS
from firmware import registers

ADVICE = "run `python -m firmware.registers`"


def test_the_hosts_table_has_not_drifted():
    assert registers.HOST_MODULE.read_text() == registers.host_module(), ADVICE


def test_the_manuals_table_has_not_drifted():
    assert registers.MANUAL.read_text() == registers.manual(), ADVICE


def test_no_two_fields_share_a_name():
    assert registers.host_module().count(": Field(") == len(FIELDS)


def test_only_the_drivers_own_register_lies_where_the_driver_writes():
    pages = Counter(field.address >= 0x1000 for field in FIELDS.values())
    assert (pages[False], FIELDS["channel_enable"].address) == (1, 0x400)
