from headwater.sql.passwords import without_secrets


def test_a_password_in_a_comment_is_hidden_however_deep_that_lies():
    for depth in (1, 5, 5000):
        sql = "SELECT 1 " + "/* a " * depth + "PASSWORD 'hunter2'\n" + "*/" * depth + ", 2"

        hidden = without_secrets(sql)

        assert "hunter2" not in hidden
        assert hidden.startswith("SELECT 1 /*")
        assert hidden.count("\n") == 1
