"""The names that Flink's SQL can call with no `CREATE FUNCTION`."""

FUNCTIONS = frozenset(
    """
    abs acos any_value array array_agg array_append array_concat array_contains array_distinct array_except
    array_intersect array_join array_max array_min array_position array_prepend array_remove array_reverse
    array_slice array_sort array_union ascii asin atan atan2 avg bin btrim cardinality cast ceil ceiling
    char_length character_length chr classifier coalesce collect concat concat_ws convert_tz cos cosh cot
    count cume_dist cumulate current_database current_date current_row_timestamp current_time
    current_timestamp current_watermark date_format dayofmonth dayofweek dayofyear decode degrees dense_rank
    descriptor e element elt encode endswith exp extract first first_value floor from_base64 from_unixtime
    greatest group_id grouping grouping_id hash_code hex hop hop_end hop_proctime hop_rowtime hop_start hour
    if ifnull initcap instr is_alpha is_decimal is_digit json json_array json_arrayagg json_exists json_object
    json_objectagg json_query json_quote json_string json_unquote json_value lag last last_value lead least
    left listagg ln localtime localtimestamp locate log log10 log2 lower lpad ltrim map map_entries
    map_from_arrays map_keys map_union map_values match_number match_proctime match_rowtime max md5 min minute
    ml_evaluate ml_predict mod month next now ntile nullif object_of object_update overlay parse_json
    parse_url percent_rank percentile pi position power prev printf proctime quarter radians rand rand_integer
    rank regexp regexp_count regexp_extract regexp_extract_all regexp_instr regexp_replace regexp_substr
    repeat replace reverse right round row row_number rpad rtrim second session session_end session_proctime
    session_rowtime session_start sha1 sha2 sha224 sha256 sha384 sha512 sign sin single_value sinh
    source_watermark split split_index sqrt startswith stddev stddev_pop stddev_samp str_to_map substr
    substring sum sum0 table tan tanh timestampadd timestampdiff to_base64 to_date to_timestamp
    to_timestamp_ltz translate trim truncate try_cast try_parse_json tumble tumble_end tumble_proctime
    tumble_rowtime tumble_start typeof unhex unix_timestamp unnest upper url_decode url_encode uuid var_pop
    var_samp variance vector_search week year
    """.split()
)
