def test_check_finds_the_smallest_invalid_history(command):
    ran = command("check", "strategy=langchain_trim", "histories=90")
    assert ran.code == 3
    assert "Orphaned tool result" in ran.out
    assert int(ran.out.partition("smallest such history has ")[2].split()[0]) <= 5
    assert (
        command("check", "strategy=custom", "strategy.function=tests.own_functions.last_three", "histories=30").code
        == 3
    )
    assert (
        command("check", "strategy=custom", "strategy.function=tests.own_functions.unchanged", "histories=30").code == 0
    )
    assert command("check", "strategy=stepped_fifo", "histories=30").code == 0
