export { compileCdpPolicy, type CdpPolicyDocument } from "./policy-compilers/cdp.ts";
export type { CompileResult } from "./policy-compilers/compile.ts";
export { compilePrivyPolicy, type PrivyPolicyDocument } from "./policy-compilers/privy.ts";
export type { CompileOptions } from "./policy-compilers/source.ts";
export type { PolicyNote } from "./policy-compilers/target.ts";
export { compileTurnkeyPolicy, type TurnkeyOptions, type TurnkeyPolicyDocument } from "./policy-compilers/turnkey.ts";
