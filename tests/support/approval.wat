;; A plugin that passes while `test.txt` starts with "o", or any test is allowed to change.
;; Otherwise it fails, and offers that file and `.env` for approval, unless it starts with "x".
(component
  (import "goalpost:check/workspace@0.1.1" (instance $workspace
    (type $cases (enum "baseline" "current"))
    (export "revision" (type $revision (eq $cases)))
    (export "read" (func (param "at" $revision) (param "path" string) (result (option (list u8)))))))
  (import "goalpost:check/approval@0.1.1" (instance $approval
    (export "allowed-tests" (func (result (list string))))
    (export "offer" (func (param "subjects" (list string)) (param "paths" (list string))))))

  (core module $heap
    (memory (export "memory") 2)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 4096)))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))
  (core func $read (canon lower (func $workspace "read") (memory $memory) (realloc $realloc)))
  (core func $allowed (canon lower (func $approval "allowed-tests") (memory $memory) (realloc $realloc)))
  (core func $offer (canon lower (func $approval "offer") (memory $memory)))

  (core module $main
    (import "host" "memory" (memory 2))
    (import "host" "read" (func $read (param i32 i32 i32 i32)))
    (import "host" "allowed" (func $allowed (param i32)))
    (import "host" "offer" (func $offer (param i32 i32 i32 i32)))
    (data (i32.const 0) "\08\00\00\00\02\00\00\00{}")
    (data (i32.const 256) "test.txt.env")
    (data (i32.const 272) "test_total expects another value")
    (data (i32.const 304) "1 test changed")
    ;; These are the list of paths, the list of subjects, and the failing report with its finding.
    (data (i32.const 320) "\00\01\00\00\08\00\00\00\08\01\00\00\04\00\00\00")
    (data (i32.const 336) "\10\01\00\00\0a\00\00\00")
    (data (i32.const 384) "\00\00\00\00\01\00\00\00\30\01\00\00\0e\00\00\00\00\00\00\00\00\00\00\00\c0\01\00\00\01\00\00\00")
    (data (i32.const 448) "\10\01\00\00\20\00\00\00")
    (func (export "describe") (result i32) (i32.const 0))
    (func (export "validate") (param i32 i32) (result i32) (i32.const 32))
    (func (export "check") (param i32 i32) (result i32) (local $first i32)
      (call $allowed (i32.const 128))
      (if (i32.load (i32.const 132)) (then (return (i32.const 64))))
      (call $read (i32.const 1) (i32.const 256) (i32.const 8) (i32.const 128))
      (local.set $first (i32.load8_u (i32.const 4096)))
      (if (i32.eq (local.get $first) (i32.const 0x6f)) (then (return (i32.const 64))))
      (if (i32.ne (local.get $first) (i32.const 0x78))
        (then (call $offer (i32.const 336) (i32.const 1) (i32.const 320) (i32.const 2))))
      (i32.const 384)))
  (core instance $main (instantiate $main (with "host" (instance
    (export "memory" (memory $memory))
    (export "read" (func $read))
    (export "allowed" (func $allowed))
    (export "offer" (func $offer))))))

  (type $status (enum "pass" "fail" "pending"))
  (type $metric (record (field "name" string) (field "value" f64)))
  (type $finding (record (field "message" string) (field "path" (option string)) (field "line" (option u32))))
  (type $report (record
    (field "status" $status) (field "summary" string)
    (field "metrics" (list $metric)) (field "findings" (list $finding))))
  (func $describe (result string) (canon lift (core func $main "describe") (memory $memory)))
  (func $validate (param "options" string) (result (result (error string)))
    (canon lift (core func $main "validate") (memory $memory) (realloc $realloc)))
  (func $check (param "options" string) (result (result $report (error string)))
    (canon lift (core func $main "check") (memory $memory) (realloc $realloc)))
  (instance $checker
    (export "status" (type $status))
    (export "metric" (type $metric))
    (export "finding" (type $finding))
    (export "report" (type $report))
    (export "describe" (func $describe))
    (export "validate" (func $validate))
    (export "check" (func $check)))
  (export "goalpost:check/checker@0.1.1" (instance $checker)))
