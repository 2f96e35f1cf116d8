import js from "@eslint/js";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
    js.configs.recommended,
    {
        rules: {
            // tsc knows the browser's names.
            "no-undef": "off",
            "no-shadow": "error",
            "no-eval": "error",
            "prefer-const": "error",
            eqeqeq: "error",
            "no-restricted-properties": [
                "error",
                ...MARKUP.map((property) => ({ property, message: "Names are text, never markup." })),
            ],
        },
    },
];
