// Usage: node perfetto.js FOLDER
// Runs Perfetto's trace processor from FOLDER as the web worker that it expects to be, with its requests on stdin
// and its replies on stdout.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));
const worker = vm.createContext({
    console: new console.Console(process.stderr),
    location: { href: "file:///" },
    importScripts() {},
    XMLHttpRequest: class {
        response = read("trace_processor.wasm");
        open() {}
        send() {}
    },
    crypto,
    performance,
    setTimeout,
    clearTimeout,
    TextDecoder,
    Uint8Array,
});
worker.self = worker;
vm.runInContext(read("engine_bundle.js").toString(), worker);

// The worker gives no sign that it is ready, but it has nothing left to do by then.
process.once("beforeExit", () => {
    const port = {
        postMessage: (reply) => process.stdout.write(reply),
    };
    worker.onmessage({ data: port });
    port.onmessage({ data: fs.readFileSync(0) });
});
