import { z } from "zod";

/** PostgreSQL allows a login with no host, as for a socket in `?host=`. `URL` does not, so this gives it one. */
export const withHost = (text: string): string =>
  text.replace(/^(postgres(?:ql)?:\/\/[^/?]*@)(?=[/?]|$)/, "$1localhost");

const isDatabaseUrl = (text: string): boolean => /^postgres(ql)?:/.test(text) && URL.canParse(withHost(text));

export const databaseUrlSchema = z
  .string()
  .trim()
  .refine(isDatabaseUrl, "must be a URL that starts with postgres: or postgresql:");
