import java.sql.*;

/** Asks as a BI tool does: prepared statements in read-only transactions. Prints a line for each. */
public class Dashboard {
    public static void main(String[] args) throws SQLException {
        String route = "SELECT status, distance_m FROM prefdb.personal_route_summary(?, ST_Point(?, ?), ST_Point(9.625, 56.792), ?)";
        try (Connection conn = DriverManager.getConnection(args[0], args[1], System.getenv("PGPASSWORD"));
             PreparedStatement asked = conn.prepareStatement(route)) {
            conn.setAutoCommit(false);
            conn.setReadOnly(true);
            // From the fifth use the driver prepares the statement on the server.
            for (int use = 0; use < 8; use++) {
                if (use % 2 == 0) asked.setString(1, "1"); else asked.setLong(1, 1);
                asked.setDouble(2, 9.575);
                asked.setDouble(3, 56.805);
                asked.setObject(4, java.time.OffsetDateTime.parse("2024-04-02T12:00Z"));
                try (ResultSet row = asked.executeQuery();
                     ResultSet state = conn.createStatement().executeQuery(
                         "SELECT current_setting('transaction_read_only'), count(*) FROM prefdb.cluster_profile")) {
                    row.next();
                    state.next();
                    System.out.println(String.join(" ", row.getString(1), "" + Math.round(row.getDouble(2)),
                                                   state.getString(1), state.getString(2)));
                }
                conn.commit();
            }
        }
    }
}
