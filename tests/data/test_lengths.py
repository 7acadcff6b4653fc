from unimo_sum.data.lengths import Limits, suggest_lengths


def test_one_long_row_in_a_hundred_does_not_move_the_limits():
    assert suggest_lengths([100] * 99 + [5000], [10] * 10 + [20] * 89 + [300]) == Limits(128, 22, 26, 10)


def test_limits_fit_the_model():
    assert suggest_lengths([5000], [900], positions=512) == Limits(512, 256, 256, 254)


def test_titles_that_are_all_alike_leave_room_for_a_shorter_one():
    assert suggest_lengths([100], [14, 15, 16]).min_dec_len == 9
