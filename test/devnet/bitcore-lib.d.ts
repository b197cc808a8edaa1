declare module "bitcore-lib" {
  class Script {
    constructor(hex: string);
    static Interpreter: {
      new (): {
        verify(
          scriptSig: Script,
          scriptPubKey: Script,
          tx: Transaction,
          index: number,
          flags: number,
          witness: Buffer[],
          satoshis: number,
        ): boolean;
      };
      [flag: `SCRIPT_VERIFY_${string}`]: number;
    };
  }
  class Transaction {
    constructor(hex: string);
    static Output: new (output: { script: Script; satoshis: number }) => object;
    id: string;
    inputs: { script: Script; output: object | undefined; getWitnesses(): Buffer[] }[];
  }
  const bitcore: { Script: typeof Script; Transaction: typeof Transaction };
  export default bitcore;
}
