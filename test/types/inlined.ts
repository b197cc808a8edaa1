import { generateKeyPairSigner } from "@solana/kit";
import { evm } from "stp-engine/evm";
import { solana } from "stp-engine/solana";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

// The package has its own copy of these libraries' types, and must take the signers of a host's copy.

evm({ signer: privateKeyToAccount(generatePrivateKey()) });
solana({ signer: await generateKeyPairSigner() });
