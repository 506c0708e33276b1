from hypothesis import given, strategies

from agent_reach.doors.console.lists import join_list, split_list


@given(strategies.lists(strategies.text('a ,，、"“”\\', max_size=5), max_size=4))
def test_any_list_comes_back_from_its_line(values):
    assert split_list(join_list(values)) == values


def test_either_language_s_commas_and_quotes_are_read():
    assert split_list('a，“甲，乙”、 "1,5 kg" , 5" disk,,') == ["a", "甲，乙", "1,5 kg", '5" disk']
