config:
  rayfleet:clusters:
    main:
      existing: {context: x}
      nodePools:
        gpu: {instanceType: g6.12xlarge, max: 4}
        system: {instanceType: m7i.xlarge, max: 2}
  rayfleet:ray:
    operator: {install: false}
    services:
      s:
        version: 2.58.0
        workers: {g: {cpu: 0.5}}
        env: {A: yes, B: off, C: 2026-01-02, D: 1:30, E: 2026-01-02T03:04:05Z, G: "010", H: "1e3", I: "007", J: "true", K: "1.10", L: "", M: "null", N: "{\"a\": 1}", O: "[1]", P: "<a&b>", Q: "12345678901234567890", R: "${x}", S: "é👨", T: "a\nb", U: !!binary aGk=, V: "[secret]"}
        applications:
          a:
            importPath: a:b
            args: {lr: 1e-4, one: 1.0, big: 9007199254740993, sci: 1e21, mill: 1000000.0, empty: {}, el: [], "a.b": 1, z: 0.10, neg: -0.0, nan: x, oct: 010, o8: 08, date: 2026-01-02}
