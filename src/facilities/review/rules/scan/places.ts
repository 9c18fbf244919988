/** The two folders that the floor protects. A session may have no workspace. */
export interface Places {
  readonly root: string | undefined;
  readonly home: string;
}
