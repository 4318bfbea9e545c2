{{- $project := "true"}}{{if not .InView}}{{$project = "project_id = @project"}}{{end -}}
{{- $primary := ""}}{{if .OfPrimary}}{{$primary = "primary_"}}{{end -}}
WITH
    project_outcomes AS (
        SELECT * FROM outcome_rows FINAL WHERE {{$project}}{{if .NoDefaultRule}} AND NOT startsWith(outcome_key, 'default_rule:'){{end}}),
    ref_outcomes AS (SELECT external_ref, question_id, question_name FROM outcome_rows WHERE {{$project}} AND external_ref != ''),
    answer_lists AS (
        SELECT project_id AS q_project, question_id AS q_id, if(type = 'noul', arrayReverse(label_hashes), label_hashes) AS classes,
            (project_id, family_id) GLOBAL IN (
                SELECT project_id, arrayJoin(JSONExtractKeys(argMax(body, (version, bitNot(_block_number))), 'entries'))
                FROM documents WHERE kind = 'question_catalog' AND {{$project}} GROUP BY project_id) AS options_vary
        FROM question_rows WHERE {{$project}}{{if not .InView}} AND (question_id = @question OR family_id = @question){{end}}),
    {{- /*
    Of the outcomes that name the same decisions and fit the same questions, only the one that prevails can give a label.
    Where there are many the rest are left out, or each would be joined to every decision with that reference.
    Labels fit alike if they are equal, or if no fixed list has them and both or neither are levels.
    */}}
    outranked AS (
        SELECT project_id, outcome_key FROM project_outcomes
        WHERE external_ref GLOBAL IN (
            SELECT any(external_ref) FROM ref_outcomes GROUP BY sipHash64(external_ref, question_id, question_name) HAVING count() > 4)
        QUALIFY 1 < row_number() OVER (
            PARTITION BY project_id, external_ref, question_id, question_name,
                if(cityHash64(JSONExtractRaw(label_json)) GLOBAL IN (SELECT arrayJoin(classes) FROM answer_lists WHERE NOT options_vary),
                    label_json, toString(match(label_json, '^[0-9]')))
            ORDER BY source != 'rule' DESC, observed_at DESC, if(startsWith(outcome_key, 'i'), substring(outcome_key, 2), '') DESC, label_json DESC, source DESC)),
    {{- /*
    A subject is the hash of an id, or of a reference with a question's id or name, so that one join finds them all.
    A decision goes only by the ids and names that some outcome uses.
    */}}
    namings AS (SELECT DISTINCT arrayJoin([sipHash64(question_id), sipHash64(question_name, 'name')]) FROM ref_outcomes),
    o AS (
        SELECT project_id AS o_project, outcome_key AS o_key, label_json AS o_label, source AS o_source,
            key_id AS o_key_id, batch_id AS o_batch_id, received_at AS o_received_at, observed_at AS o_observed_at,
            arrayJoin(arrayFilter(subject -> subject != 0, [
                if(external_ref = '', sipHash64(decision_id), 0),
                if(external_ref != '' AND question_id != '', sipHash64(external_ref, question_id), 0),
                if(external_ref != '' AND question_name != '', sipHash64(external_ref, question_name, 'name'), 0)])) AS o_subject
        FROM project_outcomes WHERE external_ref = '' OR (project_id, outcome_key) GLOBAL NOT IN outranked),
    d AS (
        SELECT *, sipHash64({{if .ByPrimaryID}}primary_id{{else}}{{$primary}}decision_id{{end}}) AS id_subject,
            arrayJoin(arrayFilter(subject -> subject != 0, [
                id_subject,
                if({{$primary}}external_ref != '' AND sipHash64({{$primary}}question_id) GLOBAL IN namings,
                    sipHash64({{$primary}}external_ref, {{$primary}}question_id), 0),
                if({{$primary}}external_ref != '' AND {{$primary}}family_id != '' AND sipHash64({{$primary}}family_id) GLOBAL IN namings,
                    sipHash64({{$primary}}external_ref, {{$primary}}family_id), 0),
                if({{$primary}}external_ref != '' AND {{$primary}}question_name != '' AND sipHash64({{$primary}}question_name, 'name') GLOBAL IN namings,
                    sipHash64({{$primary}}external_ref, {{$primary}}question_name, 'name'), 0)])) AS subject
        FROM ({{.Decisions}})),
    toInt16(indexOf(classes, cityHash64(JSONExtractRaw(o_label))) - 1) AS listed_as,
    o_label != '' AND (listed_as >= 0 OR empty(classes) OR options_vary AND NOT match(o_label, '^[0-9]')) AS fits
SELECT d.* EXCEPT (subject, id_subject), classes, options_vary,
    if(fits, toString(o_label), '') AS label_json,
    toInt16(multiIf(NOT fits, -1, listed_as < 0, -2, listed_as)) AS label_class,
    if(fits, toString(o_source), '') AS label_source,
    if(fits, o_key_id, defaultValueOfTypeName('UUID')) AS label_key_id,
    if(fits, o_batch_id, defaultValueOfTypeName('UUID')) AS label_batch_id,
    if(fits, o_received_at, toDateTime64(0, 6, 'UTC')) AS label_received_at,
    if(fits, o_observed_at, toDateTime64(0, 6, 'UTC')) AS label_observed_at
FROM {{if .HoldDecisions}}o {{if .OnlyLabeled}}INNER{{else}}RIGHT{{end}} JOIN d{{else}}d {{if .OnlyLabeled}}INNER{{else}}LEFT{{end}} JOIN o{{end}} ON project_id = o_project AND subject = o_subject
LEFT ANY JOIN answer_lists ON project_id = q_project AND question_id = q_id
WHERE fits{{if not .OnlyLabeled}} OR subject = id_subject{{end}}
ORDER BY {{if .ByIDHash}}id_hash{{else}}ts{{end}}, fits DESC, label_source != 'rule' DESC, label_observed_at DESC,
    if(startsWith(o_key, 'i'), substring(o_key, 2), '') DESC, label_json DESC, label_source DESC
LIMIT 1 BY {{if .ByIDHash}}id_hash{{else}}project_id, ts, decision_id, question_id{{end}}
