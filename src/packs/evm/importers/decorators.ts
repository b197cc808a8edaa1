/** The part of reflect-metadata that is used here. AgentKit and GOAT both load it. */
interface Metadata {
  getMetadataKeys?(target: object): unknown[];
  getMetadata?(key: unknown, target: object): unknown;
}

/** What a framework's decorators noted of an object's methods, by method. Its key is a symbol with this description. */
export function decoratedMethods(instance: object, description: string): [method: unknown, noted: unknown][] {
  const [metadata, owner] = [Reflect as Metadata, instance.constructor];
  const key = metadata.getMetadataKeys?.(owner).find((it) => typeof it === "symbol" && it.description === description);
  const methods = key === undefined ? null : metadata.getMetadata?.(key, owner);
  return methods instanceof Map ? [...(methods as Map<unknown, unknown>)] : [];
}
