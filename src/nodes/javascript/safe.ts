/**
 * The parts of Node that code under test may use, because they only compute, only read what stays the same, or are
 * simulated. All else is refused, and so is whatever a later Node adds. This file is data, and imports nothing.
 */

/** Modules of which every member is safe. */
export const SAFE_MODULES: readonly string[] = words(`
  assert assert/strict async_hooks buffer console constants diagnostics_channel events path path/posix path/win32
  punycode querystring readline readline/promises stream stream/consumers stream/promises stream/web string_decoder timers timers/promises url
  util/types _stream_duplex _stream_passthrough _stream_readable _stream_transform _stream_writable`);

/** The safe members of other modules. A name covers all that lies under it, such as the methods of a class. */
export const SAFE_MEMBERS = membersOf({
  crypto: `
    createHash createHmac hash Hash Hmac createCipheriv createDecipheriv Cipher Cipheriv Decipher Decipheriv
    createSign createVerify Sign Verify sign verify createPrivateKey createPublicKey createSecretKey KeyObject
    generateKeySync generateKeyPairSync privateDecrypt privateEncrypt publicDecrypt publicEncrypt createECDH ECDH
    diffieHellman X509Certificate hkdfSync pbkdf2Sync scryptSync timingSafeEqual getCipherInfo getCiphers getCurves getHashes getFips
    randomBytes randomFillSync randomInt randomUUID getRandomValues webcrypto`,
  // The streams call the functions that they are given, which are those of the simulated disk.
  fs: 'Dirent Stats ReadStream WriteStream FileReadStream FileWriteStream',
  http: 'validateHeaderName validateHeaderValue',
  inspector: 'url',
  module: 'createRequire isBuiltin findSourceMap SourceMap',
  net: 'isIP isIPv4 isIPv6 BlockList SocketAddress',
  os: 'arch availableParallelism cpus endianness homedir hostname machine platform release tmpdir totalmem type version',
  perf_hooks: 'Performance.prototype.now',
  // Trying to exit is a failure of the run.
  process: `
    exit abort nextTick hrtime uptime stdout stderr emit emitWarning domain
    cwd env getuid geteuid getgid getegid memoryUsage mainModule getBuiltinModule allowedNodeEnvironmentFlags`,
  tty: 'isatty WriteStream.prototype.getColorDepth WriteStream.prototype.hasColors',
  util: `
    callbackify debug debuglog deprecate format formatWithOptions getSystemErrorMap getSystemErrorName inherits inspect
    isDeepStrictEqual parseArgs parseEnv promisify stripVTControlCharacters styleText toUSVString types aborted MIMEParams
    MIMEType TextDecoder TextEncoder _extend isArray isBoolean isBuffer isDate isError isFunction isNull
    isNullOrUndefined isNumber isObject isPrimitive isRegExp isString isSymbol isUndefined`,
  v8: `
    serialize deserialize Serializer Deserializer DefaultSerializer DefaultDeserializer promiseHooks
    startupSnapshot.isBuildingSnapshot`,
  vm: 'compileFunction runInThisContext isContext',
  worker_threads: 'markAsUncloneable markAsUntransferable isMarkedAsUntransferable getEnvironmentData workerData',
  zlib: `
    crc32 deflateSync deflateRawSync gzipSync brotliCompressSync zstdCompressSync
    inflateSync inflateRawSync gunzipSync unzipSync brotliDecompressSync zstdDecompressSync`,
});

/** What is safe as well where sockets are simulated. An agent for TLS does nothing until it connects. */
export const NETWORK_MODULES: readonly string[] = words(
  'http _http_agent _http_client _http_common _http_incoming _http_outgoing _http_server',
);
export const NETWORK_MEMBERS = membersOf({
  net: `
    connect createConnection createServer Server Socket Stream _normalizeArgs
    getDefaultAutoSelectFamily getDefaultAutoSelectFamilyAttemptTimeout`,
  https: 'Agent globalAgent',
});

/** Of the globals that Node adds to the language. Work that one of them starts in the background still ends the run. */
export const SAFE_GLOBALS: readonly string[] = words(`
  global Buffer atob btoa structuredClone queueMicrotask navigator Navigator Crypto CryptoKey SubtleCrypto
  setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate
  AbortController AbortSignal Event EventTarget CustomEvent MessageEvent DOMException QuotaExceededError
  URL URLPattern URLSearchParams TextDecoder TextEncoder TextDecoderStream TextEncoderStream Blob FormData Headers Request Response
  ReadableStream ReadableStreamDefaultReader ReadableStreamDefaultController WritableStream WritableStreamDefaultWriter
  WritableStreamDefaultController TransformStream TransformStreamDefaultController`);

function membersOf(lists: Record<string, string>): ReadonlyMap<string, readonly string[]> {
  return new Map(Object.entries(lists).map(([module, members]) => [module, words(members)]));
}

function words(text: string): string[] {
  return text.trim().split(/\s+/);
}
