"""Routines, variables, cursors and SQL in strings. The tables are a(k, x, y), b(k, z) and t(p, q)."""

import pytest

from tests.lineage.notation import assert_exactly, read, script

COPY_OF_B = "p: b.k IDENTITY; q: b.z IDENTITY"
CASES = {
    "T-SQL with no semicolons": ("tsql", """
        IF OBJECT_ID('dbo.load', 'P') IS NOT NULL DROP PROCEDURE dbo.load
        GO
        CREATE OR ALTER PROCEDURE [dbo].[load] @day AS DATE = NULL, @n INT OUTPUT WITH EXECUTE AS OWNER AS
        BEGIN
          SET NOCOUNT ON
          DECLARE @top INT, @name VARCHAR(9) = 'a'
          SELECT @top = MAX(z) FROM b WHERE k > @day
          BEGIN TRY
            BEGIN TRAN
            IF EXISTS (SELECT 1 FROM t) TRUNCATE TABLE t
            INSERT t
            SELECT CASE WHEN x > 0 THEN y END, @top FROM a
            UNION ALL SELECT 1, 2
            UPDATE t SET p = @name
            SET @n = @@ROWCOUNT
            COMMIT TRAN
          END TRY
          BEGIN CATCH
            IF @@TRANCOUNT > 0 ROLLBACK
            RAISERROR('no', 16, 1) WITH NOWAIT
            GOTO done
          END CATCH
          done:
          RETURN 0
        END
        GO""", "p: a.x CONDITIONAL, a.y TRANSFORMATION, SYSTEM CONSTANT; q: b.z AGGREGATION, b.k FILTER, SYSTEM CONSTANT"),
    "T-SQL branches both reach a temporary table": ("tsql", """
        CREATE PROC load @full BIT AS
        CREATE TABLE #s (v INT)
        IF @full = 1 INSERT #s SELECT x FROM a
        ELSE BEGIN TRUNCATE TABLE #s INSERT #s SELECT z FROM b END
        INSERT t (p) SELECT v FROM #s
        DROP TABLE #s""", "p: a.x IDENTITY, b.z IDENTITY"),
    "T-SQL cursor and table variable": ("tsql", """
        DECLARE @rows TABLE (v INT PRIMARY KEY), @v INT
        DECLARE c CURSOR LOCAL FAST_FORWARD FOR SELECT x FROM a WHERE y > 0
        OPEN c
        FETCH NEXT FROM c INTO @v
        WHILE @@FETCH_STATUS = 0
        BEGIN
          INSERT INTO @rows VALUES (@v)
          FETCH NEXT FROM c INTO @v
        END
        CLOSE c DEALLOCATE c
        ;WITH r AS (SELECT v FROM @rows) INSERT t (p) SELECT v FROM r""", "p: a.x IDENTITY, a.y FILTER"),
    "T-SQL in a string": ("tsql", """
        DECLARE @sql NVARCHAR(MAX) = N'INSERT t SELECT k, z '
        SET @sql += N'FROM b'
        EXEC sp_executesql @sql""", COPY_OF_B),
    "T-SQL table functions": ("tsql", """
        CREATE FUNCTION dbo.recent (@k INT) RETURNS TABLE AS RETURN (SELECT z FROM b WHERE k = @k)
        GO
        CREATE FUNCTION dbo.many () RETURNS @r TABLE (v INT) AS BEGIN INSERT @r SELECT y FROM a RETURN END
        GO
        INSERT t SELECT r.z, m.v FROM a CROSS APPLY dbo.recent(a.x) r, dbo.many() m""",
        "p: b.z IDENTITY; q: a.y IDENTITY; rows: b.k FILTER, a.x FILTER"),
    "T-SQL trigger": ("tsql", "CREATE TRIGGER audit ON b AFTER INSERT, UPDATE AS INSERT t SELECT * FROM inserted", COPY_OF_B),
    "Oracle": ("oracle", """
        SET SERVEROUTPUT ON
        PROMPT it's loading
        CREATE OR REPLACE EDITIONABLE PROCEDURE s.load (day IN DATE, n OUT NUMBER) AUTHID CURRENT_USER IS
          top b.z%TYPE := 0;
          TYPE numbers IS TABLE OF NUMBER;
          failed EXCEPTION;
          PRAGMA AUTONOMOUS_TRANSACTION;
        BEGIN
          SELECT MAX(z) INTO top FROM b;
          <<each_row>>
          FOR r IN (SELECT x FROM a WHERE y > day) LOOP
            IF CASE WHEN r.x > 0 THEN 1 END = 1 THEN
              INSERT INTO t VALUES (r.x, top);
            ELSIF r.x IS NULL THEN CONTINUE;
            ELSE dbms_output.put_line('none');
            END IF;
          END LOOP each_row;
          n := SQL%ROWCOUNT;
          COMMIT;
        EXCEPTION
          WHEN failed THEN NULL;
          WHEN OTHERS THEN ROLLBACK; RAISE;
        END load;
        /
        SHOW ERRORS""", "p: a.x IDENTITY; q: b.z AGGREGATION; rows: a.y FILTER, a.x FILTER"),
    "Oracle package with a cursor and a collection": ("oracle", """
        CREATE PACKAGE loads AS PROCEDURE one; FUNCTION twice (v NUMBER) RETURN NUMBER; END;
        /
        CREATE PACKAGE BODY loads AS
          CURSOR c (low NUMBER) IS SELECT k, z FROM b;
          FUNCTION twice (v NUMBER) RETURN NUMBER IS BEGIN RETURN v * 2; END;
          PROCEDURE one IS
            rows_ c_rows;
          BEGIN
            OPEN c (1);
            LOOP
              FETCH c BULK COLLECT INTO rows_ LIMIT 100;
              EXIT WHEN rows_.COUNT = 0;
              FORALL i IN 1 .. rows_.COUNT INSERT INTO t VALUES rows_(i);
            END LOOP;
          END one;
          PROCEDURE two IS BEGIN
            FOR r IN c (1) LOOP INSERT INTO u (v) VALUES (twice(r.z)); END LOOP;
            EXECUTE IMMEDIATE 'TRUNCATE TABLE w';
            one;
          END;
        END loads;
        /""", {"t": COPY_OF_B, "u": "v: b.z TRANSFORMATION", "w": ""}),
    "Oracle trigger": ("oracle", """
        CREATE TRIGGER audit BEFORE INSERT OR UPDATE ON b FOR EACH ROW
        BEGIN :NEW.z := UPPER(:NEW.k); INSERT INTO t (p) VALUES (:OLD.z); END;""",
        {"b": "z: b.k TRANSFORMATION", "t": "p: b.z IDENTITY"}),
    "a value that a loop carries to its next turn": ("oracle", """
        DECLARE previous NUMBER; BEGIN
          FOR r IN (SELECT z FROM b) LOOP INSERT INTO t (p) VALUES (previous); previous := r.z; END LOOP;
        END;""", "p: b.z IDENTITY"),
    "a variable that is set again": ("oracle", """
        DECLARE v NUMBER; BEGIN
          SELECT x INTO v FROM a; INSERT INTO t (p) VALUES (v);
          SELECT z INTO v FROM b; INSERT INTO t (q) VALUES (v);
        END;""", "p: a.x IDENTITY; q: b.z IDENTITY"),
    "PL/pgSQL": ("postgres", """
        CREATE OR REPLACE FUNCTION load(day date, OUT n int) RETURNS int SET search_path = public AS $body$
        DECLARE
          r record; top int DEFAULT 0; comment text;
        BEGIN
          SELECT max(z) INTO STRICT top FROM b; -- the top; really
          CREATE TEMP TABLE s ON COMMIT DROP AS SELECT x FROM a WHERE y > day;
          FOR r IN SELECT * FROM s LOOP
            INSERT INTO t VALUES (r.x, top) RETURNING p INTO n;
          END LOOP;
          GET DIAGNOSTICS n = ROW_COUNT;
          RAISE NOTICE 'done; %', n;
          RETURN n;
        END $body$ LANGUAGE plpgsql;""", "p: a.x IDENTITY; q: b.z AGGREGATION; rows: a.y FILTER"),
    "DO, and SQL in a string": ("postgres", "DO $$ BEGIN EXECUTE $q$INSERT INTO t SELECT * FROM b$q$; END $$", COPY_OF_B),
    "a body in plain quotes": ("postgres", "CREATE PROCEDURE p() LANGUAGE sql AS 'INSERT INTO t SELECT * FROM b'; CALL p()", COPY_OF_B),
    "BEGIN ATOMIC": ("postgres", "CREATE PROCEDURE p() LANGUAGE sql BEGIN ATOMIC INSERT INTO t SELECT * FROM b; END", COPY_OF_B),
    "a PostgreSQL table function": ("postgres", """
        CREATE FUNCTION f(low int) RETURNS TABLE (v int) AS $$ BEGIN RETURN QUERY SELECT z FROM b WHERE k > low; END $$ LANGUAGE plpgsql;
        INSERT INTO t (p) SELECT v FROM f(1)""", "p: b.z IDENTITY, b.k FILTER"),
    "MySQL": ("mysql", """
        DROP PROCEDURE IF EXISTS `load`;
        DELIMITER $$
        CREATE DEFINER=`root`@`localhost` PROCEDURE `load`(IN day DATE) MODIFIES SQL DATA COMMENT 'a; b'
        main: BEGIN
          DECLARE done, v INT DEFAULT 0;
          DECLARE c CURSOR FOR SELECT x FROM a WHERE y > day;
          DECLARE CONTINUE HANDLER FOR NOT FOUND SET done = 1;
          DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; END;
          SET @top = (SELECT MAX(z) FROM b);
          OPEN c;
          each_row: LOOP
            FETCH c INTO v;
            IF (done) THEN LEAVE each_row; END IF;
            INSERT INTO t VALUES (v, @top);
          END LOOP each_row;
          REPEAT SET v = v - 1; UNTIL v < 0 END REPEAT;
          WHILE v < 9 DO SET v = v + 1; END WHILE;
        END main$$
        DELIMITER ;
        CALL `load`('2024-01-01');""", "p: a.x IDENTITY, a.y FILTER; q: b.z AGGREGATION"),
    "a MySQL trigger, event and prepared statement": ("mysql", """
        CREATE TRIGGER audit AFTER UPDATE ON b FOR EACH ROW INSERT INTO t VALUES (OLD.k, NEW.z);
        CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO INSERT INTO u SELECT x FROM a;
        SET @sql = CONCAT('INSERT INTO w ', 'SELECT y FROM a'); PREPARE s FROM @sql; EXECUTE s; DEALLOCATE PREPARE s""",
        {"t": COPY_OF_B, "u": "x: a.x IDENTITY", "w": "y: a.y IDENTITY"}),
    "BigQuery": ("bigquery", """
        CREATE OR REPLACE PROCEDURE `p.d.load`(IN day DATE) OPTIONS (strict_mode = false)
        BEGIN
          DECLARE low, high INT64;
          SET (low, high) = (SELECT AS STRUCT MIN(k), MAX(z) FROM b);
          CREATE TEMP TABLE s AS SELECT x FROM a WHERE y = day;
          BEGIN TRANSACTION;
          FOR r IN (SELECT x FROM s) DO INSERT t (p, q) VALUES (r.x, high); END FOR;
          EXECUTE IMMEDIATE "INSERT u (v) SELECT k FROM b";
          COMMIT TRANSACTION;
        EXCEPTION WHEN ERROR THEN
          ROLLBACK TRANSACTION;
        END;""", {"t": "p: a.x IDENTITY; q: b.z AGGREGATION; rows: a.y FILTER", "u": "v: b.k IDENTITY"}),
    "Snowflake": ("snowflake", """
        CREATE PROCEDURE load(day DATE) RETURNS STRING LANGUAGE SQL EXECUTE AS CALLER AS $$
        DECLARE top INT;
        BEGIN
          SELECT MAX(z) INTO :top FROM b;
          LET low := (SELECT MIN(k) FROM b);
          INSERT INTO t VALUES (:low, :top);
          RETURN 'done';
        END; $$""", "p: b.k AGGREGATION; q: b.z AGGREGATION"),
    "arguments go into a procedure, and come out": ("oracle", """
        CREATE PROCEDURE main IS top NUMBER; BEGIN
          best(top);
          FOR r IN (SELECT x FROM a) LOOP keep(r.x, second => top); END LOOP;
        END;
        /
        CREATE PROCEDURE keep (first NUMBER, second NUMBER) IS BEGIN INSERT INTO t VALUES (first, second); END;
        /
        CREATE PROCEDURE best (n OUT NUMBER) IS BEGIN SELECT max(z) INTO n FROM b; END;""",
        "p: a.x IDENTITY, SYSTEM CONSTANT; q: b.z AGGREGATION, SYSTEM CONSTANT"),
    "T-SQL's arguments": ("tsql", """
        CREATE PROC best @n INT OUTPUT AS SELECT @n = max(z) FROM b
        GO
        DECLARE @top INT
        EXEC best @n = @top OUTPUT
        INSERT t (p) VALUES (@top)""", "p: b.z AGGREGATION"),
    "conditions pick rows and values": ("oracle", """
        DECLARE f NUMBER; v NUMBER; BEGIN
          SELECT k INTO f FROM b;
          IF f > 0 THEN v := 1; ELSE v := 2; END IF;
          FOR r IN (SELECT x, y FROM a) LOOP IF r.y > 0 THEN NULL; ELSE INSERT INTO t VALUES (r.x, v); END IF; END LOOP;
        END;""", "p: a.x IDENTITY; q: SYSTEM CONSTANT, b.k CONDITIONAL; rows: a.y FILTER"),
    "T-SQL's conditions": ("tsql", """
        IF NOT EXISTS (SELECT 1 FROM sys.tables WHERE name = 'u') SELECT x INTO u FROM a
        IF EXISTS (SELECT 1 FROM b WHERE z > 0) PRINT 'some' ELSE INSERT t (p) VALUES (1)""", {"u": "x: a.x IDENTITY", "t": "p: SYSTEM CONSTANT, b.z FILTER"}),
    "records take their fields by position": ("oracle", """
        DECLARE r t%ROWTYPE; TYPE pair IS RECORD (m NUMBER, n NUMBER); s pair; BEGIN
          SELECT x, y INTO s FROM a;
          r.q := s.n;
          UPDATE t SET ROW = r;
        END;""", "p: SYSTEM CONSTANT; q: a.y IDENTITY"),
    "a cursor's arguments, and a package's variable": ("oracle", """
        CREATE PACKAGE loads AS highest NUMBER; END;
        /
        DECLARE CURSOR c (wanted NUMBER) IS SELECT v FROM u WHERE n = wanted AND v < highest; BEGIN
          FOR r IN (SELECT x FROM a) LOOP FOR s IN c (r.x) LOOP INSERT INTO t (p) VALUES (s.v); END LOOP; END LOOP;
        END;""", "p: u.v IDENTITY FILTER, u.n FILTER, a.x FILTER"),
    "values bound by position": ("oracle", """
        DECLARE v NUMBER; BEGIN SELECT z INTO v FROM b; EXECUTE IMMEDIATE 'INSERT INTO t VALUES (:a, :b)' USING 1, v; END;""", "p: SYSTEM CONSTANT; q: b.z IDENTITY"),
    "values bound by number": ("postgres", "DO $$ DECLARE v int; BEGIN v := z FROM b; EXECUTE 'INSERT INTO t (p) VALUES ($1)' USING v; END $$", "p: b.z IDENTITY"),
    "values bound by name": ("tsql", "DECLARE @v INT = (SELECT z FROM b) EXEC sp_executesql N'INSERT t (p) VALUES (@n)', N'@n INT', @n = @v", "p: b.z IDENTITY"),
    "values bound to a prepared statement": ("mysql", "PREPARE s FROM 'INSERT INTO t VALUES (?, ?)'; SELECT z INTO @v FROM b; EXECUTE s USING @w, @v", "p: SYSTEM CONSTANT; q: b.z IDENTITY"),
    "a PostgreSQL trigger": ("postgres", """
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.z := NEW.k * 2; INSERT INTO t (p) VALUES (OLD.z); RETURN NEW; END $$;
        CREATE TRIGGER g BEFORE UPDATE ON b FOR EACH ROW EXECUTE FUNCTION f()""", {"b": "z: b.k TRANSFORMATION", "t": "p: b.z IDENTITY"}),
    "a function that looks something up": ("tsql", """
        CREATE FUNCTION dbo.f (@k INT) RETURNS INT AS BEGIN DECLARE @z INT SELECT @z = z FROM b WHERE k = @k RETURN @z END
        GO
        INSERT t (p) SELECT dbo.f(x) FROM a""", "p: a.x TRANSFORMATION, b.z TRANSFORMATION, b.k FILTER"),
    "a Snowflake result set": ("snowflake", "BEGIN LET rs RESULTSET := (SELECT z FROM b); END; CREATE PROCEDURE p() RETURNS TABLE () AS BEGIN LET rs RESULTSET := (SELECT x FROM a); RETURN TABLE(rs); END", {"<query>": "x: a.x IDENTITY"}),
    "a cursor for the caller": ("oracle", "CREATE PROCEDURE p (c OUT SYS_REFCURSOR) AS BEGIN OPEN c FOR SELECT z FROM b; END;", {"<query>": "z: b.z IDENTITY"}),
    "a parameter is no column, and is gone after its routine": ("mysql", """
        CREATE PROCEDURE p(day DATE) BEGIN INSERT INTO t (p) SELECT day FROM u; END;
        INSERT INTO t (q) SELECT day FROM u""", "p: SYSTEM CONSTANT; q: u.day IDENTITY"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_edges(case):
    dialect, sql, edges = CASES[case]

    assert_exactly(read(sql, dialect), edges)


@pytest.mark.parametrize("case", [name for name in CASES if CASES[name][0] != "snowflake"])
def test_the_default_dialect_reads_them_too(case):
    _, sql, edges = CASES[case]

    assert_exactly(read(sql), edges)


def test_in_mysql_a_variable_hides_a_column():
    lineage = read(
        "CREATE PROCEDURE p() BEGIN DECLARE z INT; SELECT x INTO z FROM a; INSERT INTO t (p) SELECT z FROM b; END",
        "mysql",
    )

    assert_exactly(lineage, "p: a.x IDENTITY")


def test_sql_that_is_put_together_gives_what_its_text_shows():
    lineage = read(
        "DO $$ BEGIN EXECUTE format('INSERT INTO t SELECT k, z FROM %I', name || '_old'); END $$", "postgres"
    )

    assert_exactly(
        lineage,
        "p: ${name}_old.k IDENTITY; q: ${name}_old.z IDENTITY",
        ["this SQL is put together as it runs, so it may do more than is shown"],
    )


@pytest.mark.parametrize(
    ("dialect", "sql", "message"),
    [
        ("mysql", "CALL elsewhere(1)", "what elsewhere does is unknown"),
        ("tsql", "EXEC @status = dbo.elsewhere @a = 1", "what dbo.elsewhere does is unknown"),
        ("oracle", "BEGIN loads.all_of_it(1); END;", "what loads.all_of_it does is unknown"),
        ("tsql", "SELECT v FROM OPENQUERY(far, 'SELECT 1 AS v')", "what openquery() reads is unknown"),
        ("postgres", "CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN INSERT INTO t (p) VALUES (new.z); END $$", 'no table or column "new" for "new.z"'),
        ("tsql", "EXEC (@sql)", "the SQL that is run here is unknown"),
        ("tsql", "INSERT t EXEC elsewhere", "the rows that this EXECUTE gives are unknown"),
        ("snowflake", "CREATE PROCEDURE p() RETURNS INT LANGUAGE JAVASCRIPT AS $$ return 1; $$", "the body of this procedure is not SQL"),
    ],
)  # fmt: skip
def test_what_cannot_be_seen_is_said(dialect, sql, message):
    lineage = read(sql, dialect)

    assert (lineage.status, [issue.message for issue in lineage.issues]) == ("UNAVAILABLE", [message])


def test_an_issue_in_a_quoted_body_has_its_place_in_the_file():
    (issue,) = read(
        "SELECT 1;\nDO $$\nBEGIN\n  INSERT INTO t SELECT k, nothing FROM b;\nEND $$", "postgres"
    ).issues

    assert issue == ('no column "nothing"', 4, 27)


def test_running_a_script_only_stores_its_routines():
    lineage = script(
        "CREATE PROCEDURE p() BEGIN INSERT INTO u SELECT x FROM a; DELETE FROM a; END",
        "INSERT INTO t SELECT * FROM b",
        "CALL p()",
        dialect="mysql",
    )

    assert_exactly(lineage, {"t": COPY_OF_B}, ["what p does is unknown"])


def test_running_a_block_runs_its_statements():
    lineage = script(
        "DO $$ BEGIN IF true THEN INSERT INTO t SELECT * FROM b; END IF; END $$", dialect="postgres"
    )

    assert_exactly(lineage, COPY_OF_B)
