import { randomBytes } from "node:crypto";
import { generateKeyPairSigner, getBase58Decoder } from "@solana/kit";
import type { SolanaDevnet } from "../../solana/devnet/index.ts";
import type { Till } from "./till.ts";

export async function openSolanaTill(devnet: SolanaDevnet): Promise<Till> {
  const [svm, { registerExactSvmScheme }, { ExactSvmScheme }] = await Promise.all([
    import("@x402/svm"),
    import("@x402/svm/exact/facilitator"),
    import("@x402/svm/exact/server"),
  ]);
  const [feePayer, seller] = await Promise.all([generateKeyPairSigner(), generateKeyPairSigner()]);
  await devnet.fund(feePayer.address, 100_000_000_000n);
  // A payment may not create the seller's token account.
  await devnet.fund(seller.address, 0n, devnet.tokens.USDC);
  // Without a URL, the package would use a public RPC.
  const signer = svm.toFacilitatorSvmSigner(feePayer, { defaultRpcUrl: devnet.directUrl });
  const network = svm.SOLANA_DEVNET_CAIP2;
  return {
    chain: "solana-devnet",
    network,
    usdc: devnet.tokens.USDC,
    payTo: seller.address,
    extra: { feePayer: feePayer.address },
    scheme: new ExactSvmScheme(),
    register: (facilitator) => registerExactSvmScheme(facilitator, { signer, networks: network }),
    madeUpTransaction: () => getBase58Decoder().decode(randomBytes(64)),
  };
}
