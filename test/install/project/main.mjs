import { operate } from "./operations.mjs";

operate().then((result) => console.log(JSON.stringify(result)));
