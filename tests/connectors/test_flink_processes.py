from headwater.connectors.flink.processes import last_words

NOTICE = """\
WARNING: A terminally deprecated method in java.lang.System has been called
WARNING: System::setSecurityManager has been called by org.apache.flink.core.security.FlinkSecurityManager
WARNING: Please consider reporting this to the maintainers of org.apache.flink.core.security.FlinkSecurityManager
WARNING: System::setSecurityManager will be removed in a future release
"""


def test_what_java_prints_at_each_start_does_not_hide_why_a_jvm_ended(file, tmp_path):
    file("taskmanager-1.out", NOTICE)
    file("taskmanager-1.log", "java.net.BindException: Address already in use\n\tat a.B.c(B.java:1)\n")

    assert last_words("taskmanager-1", tmp_path) == "Address already in use"
