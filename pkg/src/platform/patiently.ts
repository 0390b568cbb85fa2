/** A worker that was ended may lose its lock a moment before its files are closed. */
export async function patiently<Result>(work: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      const isBusy = /NoModificationAllowed|InvalidState/.test((error as DOMException).name);
      if (!isBusy || tries === 30) throw error;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }
}
